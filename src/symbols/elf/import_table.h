/* A module's dynamic relocations, by the slot that each fills. */
#pragma once

#include "arch/arch.h"
#include "modules/elf_file.h"

struct cw_relocation {
	uint64_t slot;
	uint32_t symbol;
	bool is_lazy;
};

struct cw_import_table {
	const struct cw_elf_file *file;
	Elf_Type type;            /* ELF_T_REL or ELF_T_RELA */
	struct cw_bytes relative; /* they come first, in order, and can be very many */
	Elf_Data *symbols;
	struct cw_bytes names;
	uint64_t got_pointer; /* like all addresses here, as it was linked */
	struct cw_range got;
	uint64_t first_named_slot; /* of those without relocations; 0 if there are none */
	uint64_t first_named_symbol;
	struct cw_relocation *named;
	size_t named_count;
};

/* Set `file` in a zeroed table first. */
void cw_import_table_read(struct cw_import_table *imports, const struct cw_arch *arch,
			  uint64_t bias, struct cw_arena *arena);
/* False if the slot has no relocation, or only a relative one. */
bool cw_import_table_find(const struct cw_import_table *imports, uint64_t address,
			  struct cw_relocation *ret);
/* False unless the slot has a relative relocation that holds its addend. */
bool cw_import_table_addend(const struct cw_import_table *imports, uint64_t slot, uint64_t *ret);
/* Sets the name, and returns the link-time address if the module defines the symbol itself. */
uint64_t cw_import_table_symbol(const struct cw_import_table *imports, uint32_t index,
				const char **ret_name);
