/* Finds the FDE for an address, in .eh_frame and then in .debug_frame. */
#pragma once

#include "unwinders/method.h"

cw_table_fn cw_cfi_rule;
/* The same for code in no module, whose compiler has told where its .eh_frame is. */
bool cw_cfi_generated_rule(struct cw_unwinder *unwinder, uint64_t address, struct cw_rule *rule);
/* Every FDE's run-time range, sorted, in the unwinder's arena. Returns how many. */
size_t cw_cfi_functions(struct cw_unwinder *unwinder, struct cw_module *module,
			struct cw_range **ret);
void cw_cfi_deinit(struct cw_unwinder *unwinder);
