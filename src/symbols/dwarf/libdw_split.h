/* Hands libdw the split half of a unit, from a .dwo file or a .dwp package that we opened. */
#pragma once

#include "symbols/dwarf/libdw_handle.h"
#include "symbols/dwarf/split.h"

/* The unit's root DIE. `module` is its skeleton's handle, and `split` must stay open as long. */
bool cw_libdw_split_unit(struct cw_libdw_handle *module, struct cw_split_unit *split,
			 Dwarf_Die *ret);
