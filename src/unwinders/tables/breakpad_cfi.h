/* Breakpad's STACK CFI records, whose rules are postfix expressions: ".ra: .cfa -8 + ^". */
#pragma once

#include "symbols/breakpad/sym_file.h"
#include "unwinders/method.h"

/* Fills a zeroed rule. False if no record covers the address, or one is beyond a rule's forms. */
bool cw_breakpad_cfi_at(const struct cw_breakpad *file, const struct cw_arch *arch,
			uint64_t address, struct cw_rule *rule);
cw_table_fn cw_breakpad_rule;
