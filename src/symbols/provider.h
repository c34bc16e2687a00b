/* What a runtime knows of names, beyond ELF symbols and DWARF. Every member is optional. */
#pragma once

#include "symbols/source_record.h"
#include "symbols/symbols.h"

struct cw_module_symbols;
struct cw_symbol_entry;
struct cw_symbol_table;

/* Code that lies in no module. It is opened for the first address there that is executable. */
struct cw_generated_code {
	void *(*open)(struct cw_space *space, struct cw_symbols *symbols);
	void (*close)(void *opened);
	/* A frame's `symbol` is enough to give the same answer from the dump's `code_names`. */
	struct cw_source_frames (*lookup)(void *opened, uint64_t address, struct cw_arena *arena);
	/* Where the process has the .eh_frame for that code; empty if that is not known. */
	struct cw_range (*eh_frame)(void *opened, uint64_t address);
};

struct cw_symbol_provider {
	const struct cw_generated_code *generated; /* of one provider at most */

	/*
	 * The runtime's own table of the module's functions; NULL, and quickly so, if there is
	 * none. Where it names an address, nothing else is read. The next three come with this one.
	 */
	void *(*open)(struct cw_space *space, struct cw_module *module);
	void (*close)(void *table);
	/* Empty for a run-time address that the table does not describe. */
	struct cw_source_frames (*lookup)(void *table, uint64_t address, struct cw_arena *arena);
	/* Adds the lines of the record's file that have code. */
	void (*source_record)(void *table, struct cw_source_record *record);

	/* Fills a zeroed table, if the dump itself holds the module's symbols. */
	bool (*read_dumped_symbols)(struct cw_space *space, const struct cw_module *module,
				    struct cw_arena *arena, struct cw_symbol_table *table);

	/*
	 * Whether the symbol is from a compiler that merges functions with the same code, and
	 * leaves no symbol or DWARF of the others. The next comes with this one.
	 */
	bool (*is_mergeable)(const char *symbol);
	/* For such a symbol: false where the code shows that it stands for one function alone. */
	bool (*may_have_merged)(struct cw_module_symbols *own, const struct cw_symbol_entry *entry);
};
