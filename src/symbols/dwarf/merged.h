/*
 * When gcc merges a function into another (-fipa-icf), it sends the calls there, may inline them,
 * and leaves of the first only a definition without code. Nothing links the two but their types.
 */
#pragma once

#include "symbols/dwarf/built_table.h"

/* Adds the twins of each scope among the DIEs that define a function without code. */
bool cw_dwarf_find_merged(struct cw_dwarf_unit *unit, const uint64_t *codeless, size_t count,
			  struct cw_built_table *table);
