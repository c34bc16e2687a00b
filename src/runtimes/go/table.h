/* Go's .gopclntab, which stripping leaves in place. Addresses are run-time addresses. */
#pragma once

#include "symbols/provider.h"

extern const struct cw_symbol_provider cw_go_symbols;

/* NULL if the module is not a Go program. The table lives as long as the symbols. */
struct cw_go_table *cw_go_table_of(struct cw_symbols *symbols, struct cw_module *module);
/* The same if something has asked for it already, which spares a search for the module's file. */
struct cw_go_table *cw_go_table_if_open(struct cw_symbols *symbols, const struct cw_module *module);
/* The table of a file, which must outlive the table. */
struct cw_go_table *cw_go_table_create(const struct cw_elf_file *file, uint64_t bias);
void cw_go_table_close(struct cw_go_table *table);
/* Empty for an address outside Go's code. */
struct cw_source_frames cw_go_table_lookup(struct cw_go_table *table, uint64_t address,
					   struct cw_arena *arena);

/* What the table says of the physical frame at one address. */
struct cw_go_frame {
	const char *function;
	uint32_t size;     /* how far the function has moved sp since its entry */
	bool is_entry;     /* the address is the function's first */
	bool is_outermost; /* Go marks such functions since 1.17... */
	bool writes_sp;    /* ...and those that move sp in ways that `size` does not count */
	bool register_abi; /* the compiler is known to pass arguments in registers where it can */
};

/* NULL for an address outside Go's code. The answer is cached, and lives as long as the table. */
const struct cw_go_frame *cw_go_table_frame(struct cw_go_table *table, uint64_t address);
/* The same from the table of whichever module holds the address. */
const struct cw_go_frame *cw_go_frame_at(struct cw_symbols *symbols, uint64_t address);
