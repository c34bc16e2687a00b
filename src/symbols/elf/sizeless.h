/* Functions whose symbol has no size, as assemblers leave them. */
#pragma once

#include "symbols/module_symbols.h"

/* The one whose code reaches a link-time address that no other symbol holds; or NULL. */
const struct cw_symbol_entry *cw_sizeless_function_at(struct cw_module_symbols *own,
						      uint64_t address);
