/* Go's .gopclntab, which stripping leaves in place. Addresses are run-time addresses. */
#pragma once

#include "symbols/symbols.h"

/* NULL if the module is not a Go program. */
struct cw_go_table *cw_go_table_open(struct cw_space *space, struct cw_module *module);
void cw_go_table_close(struct cw_go_table *table);
/* Empty for an address outside Go's code. */
struct cw_places cw_go_table_lookup(struct cw_go_table *table, uint64_t address,
				    struct cw_arena *arena);
