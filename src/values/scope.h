#pragma once

#include "symbols/symbols.h"
#include "values/die.h"

enum {
	CW_MAX_SCOPES = 96
};

/*
 * The function, inlined calls and blocks around a link-time address, outermost first. Returns how
 * many.
 */
size_t cw_find_scopes(struct cw_symbols *symbols, struct cw_module *module, uint64_t address,
		      Dwarf_Die found[CW_MAX_SCOPES]);
