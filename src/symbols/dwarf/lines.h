/* Runs a unit's line program. */
#pragma once

#include "symbols/dwarf/built_table.h"
#include "symbols/source_record.h"

/* Also turns the file numbers in the scopes into paths. False when memory runs out. */
bool cw_dwarf_read_lines(const struct cw_dwarf_unit *unit, struct cw_built_table *table);
/* Adds what the unit's lines say of the record's file. */
void cw_dwarf_source_record(const struct cw_dwarf_unit *unit, struct cw_source_record *record);
