/* One pass over a unit's DIEs for its functions, inlined calls and call sites. */
#pragma once

#include "symbols/dwarf/built_table.h"

/* False when memory runs out. */
bool cw_dwarf_read_scopes(struct cw_dwarf_unit *unit, struct cw_built_table *table);
