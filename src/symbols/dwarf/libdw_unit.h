/* Where readers of types and locations start. */
#pragma once

#include "symbols/dwarf/libdw.h"
#include "symbols/symbols.h"

/*
 * The root DIE of the unit with that link-time address, or of its split half. False if there is
 * none.
 */
bool cw_symbols_libdw_unit(struct cw_symbols *symbols, struct cw_module *module, uint64_t address,
			   Dwarf_Die *ret);
/* Visits the root DIE of each of the module's units, those of dwz's common file included. */
void cw_symbols_each_libdw_unit(struct cw_symbols *symbols, struct cw_module *module,
				void (*visit)(void *context, Dwarf_Die *unit), void *context);
