/* Finds the FDE for an address, in .eh_frame and then in .debug_frame. */
#pragma once

#include "unwinders/method.h"

cw_table_fn cw_cfi_rule;
/* Every FDE's run-time range, sorted, in the unwinder's arena. Returns how many. */
size_t cw_cfi_functions(struct cw_unwinder *unwinder, struct cw_module *module,
			struct cw_range **ret);
void cw_cfi_deinit(struct cw_unwinder *unwinder);
