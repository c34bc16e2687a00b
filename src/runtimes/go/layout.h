/* Finds the parts of Go's table, in each release's layout. */
#pragma once

#include "runtimes/go/records.h"

/* Fills in where the parts of the table's image are. False if it is not a table after all. */
bool cw_go_read_layout(struct cw_go_table *table);

enum {
	CW_GO_MODULE_WORDS = 96 /* of runtime.moduledata, among which to search for a field */
};

/* A word of runtime.moduledata, as it was linked; 0 if that is not known. */
uint64_t cw_go_table_module_word(const struct cw_go_table *table, size_t field);
