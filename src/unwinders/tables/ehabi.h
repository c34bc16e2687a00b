/* The unwinding instructions of ARM's exception-handling ABI. */
#pragma once

#include "unwinders/method.h"

/* Runs one function's instructions into a zeroed rule. False if they refuse, or are malformed. */
bool cw_ehabi_run(struct cw_bytes instructions, struct cw_rule *rule);
cw_table_fn cw_ehabi_rule;
