/* Adds to a unit of a .dwp package the type units that it refers to, for libdw. */
#pragma once

#include "symbols/dwarf/split.h"

/* `sections` are the unit's own. They are replaced by larger ones, which lie in the arena. */
void cw_add_packaged_type_units(struct cw_split_source *package, struct cw_arena *arena,
				struct cw_bytes sections[CW_ALL_DEBUG_SECTIONS]);
