/* The names that JIT compilers give their code, as reports show them. */
#pragma once

#include "symbols/symbols.h"

/* `symbol` is borrowed. */
struct cw_source_frame cw_jit_name(const char *symbol, struct cw_arena *arena);
