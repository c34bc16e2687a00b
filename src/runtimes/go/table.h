/* Go's .gopclntab, which stripping leaves in place. Addresses are run-time addresses. */
#pragma once

#include "symbols/source_record.h"
#include "symbols/symbols.h"

/* NULL if the module is not a Go program. */
struct cw_go_table *cw_go_table_open(struct cw_space *space, struct cw_module *module);
/* The same for a file, which must outlive the table. */
struct cw_go_table *cw_go_table_create(const struct cw_elf_file *file, uint64_t bias);
void cw_go_table_close(struct cw_go_table *table);
/* Empty for an address outside Go's code. */
struct cw_source_frames cw_go_table_lookup(struct cw_go_table *table, uint64_t address,
					   struct cw_arena *arena);
/* Adds the lines of the record's file that have code. */
void cw_go_table_source_record(const struct cw_go_table *table, struct cw_source_record *record);

enum {
	CW_GO_MODULE_WORDS = 96 /* of runtime.moduledata, among which to search for a field */
};

/* A word of runtime.moduledata, as it was linked; 0 if that is not known. */
uint64_t cw_go_table_module_word(const struct cw_go_table *table, size_t field);

/* What the table says of the physical frame at one address. */
struct cw_go_frame {
	const char *function;
	uint32_t size;     /* how far the function has moved sp since its entry */
	bool is_outermost; /* Go marks such functions since 1.17... */
	bool writes_sp;    /* ...and those that move sp in ways that `size` does not count */
	bool register_abi; /* the compiler is known to pass arguments in registers where it can */
};

/* NULL for an address outside Go's code. The answer is cached, and lives as long as the table. */
const struct cw_go_frame *cw_go_table_frame(struct cw_go_table *table, uint64_t address);
