/* What the runtimes give to the layers that cannot see their list. */
#pragma once

#include "unwinders/walker.h"

/* For cw_symbols_create. */
struct cw_symbol_providers cw_runtime_providers(void);
/* For cw_unwinder_create. */
struct cw_unwind_methods cw_runtime_methods(void);
/* For cw_code_create. */
bool cw_runtime_is_noreturn(const char *symbol);
