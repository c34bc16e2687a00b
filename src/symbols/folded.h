/*
 * Linkers and compilers fold functions with the same code into one.
 */
#pragma once

#include "symbols/module_symbols.h"

/* Whether two symbols of one address are likelier two functions than two names of one. */
bool cw_are_folded(struct cw_module_symbols *own, const struct cw_symbol_entry *one,
		   const struct cw_symbol_entry *other);
