/* From a unit of DWARF to its table. */
#pragma once

#include "symbols/dwarf/reader.h"
#include "symbols/source_record.h"
#include "symbols/unit_table.h"

/* A zeroed one is empty. A name's handle is a reference to a DIE. */
struct cw_built_table {
	CW_VECTOR(struct cw_line_row) rows;
	cw_span_vector spans;
	CW_VECTOR(struct cw_scope) scopes;
	CW_VECTOR(struct cw_call_site) calls;
	CW_VECTOR(struct cw_unit_twin) twins;
	CW_VECTOR(char) paths;
	CW_VECTOR(uint64_t) shared_entries; /* where several functions start; sorted */
	bool damaged; /* the DWARF ended in nonsense; what came before it is here */
};

static inline void cw_built_table_deinit(struct cw_built_table *table)
{
	cw_vector_deinit(&table->rows);
	cw_vector_deinit(&table->spans);
	cw_vector_deinit(&table->scopes);
	cw_vector_deinit(&table->calls);
	cw_vector_deinit(&table->twins);
	cw_vector_deinit(&table->paths);
	cw_vector_deinit(&table->shared_entries);
}

/*
 * Both are false when memory runs out. Scopes come first: reading the lines turns the file numbers
 * in them into paths.
 */
bool cw_dwarf_read_scopes(struct cw_dwarf_unit *unit, struct cw_built_table *table);
bool cw_dwarf_read_lines(const struct cw_dwarf_unit *unit, struct cw_built_table *table);
/* Adds what the unit's lines say of the record's file. */
void cw_dwarf_source_record(const struct cw_dwarf_unit *unit, struct cw_source_record *record);

/* Adds the twins of each scope among the DIEs that define a function without code. */
bool cw_dwarf_find_merged(struct cw_dwarf_unit *unit, const uint64_t *codeless, size_t count,
			  struct cw_built_table *table);

/* What is known of the function that `reference` means. Its strings live as long as the reader. */
struct cw_debug_name cw_dwarf_name(struct cw_dwarf_unit *unit, uint64_t reference);
