#include "symbols/elf/import_table.h"

#include "base/cursor.h"
#include "base/vector.h"
#include "modules/dynamic.h"

static struct cw_bytes table_at(uint64_t bias, const struct cw_elf_file *file, uint64_t tag,
				uint64_t size_tag)
{
	struct cw_bytes bytes = cw_dynamic_bytes(file, bias, tag);
	uint64_t size = cw_dynamic_value(file, size_tag);

	bytes.size = (size_t)CW_MIN(bytes.size, size);
	return bytes;
}

static void add_named(struct cw_import_table *imports, struct cw_bytes table, size_t from,
		      bool is_lazy)
{
	const struct cw_elf_file *file = imports->file;

	for (size_t at = from; at + imports->entry_size <= table.size; at += imports->entry_size) {
		uint64_t info = cw_load(table.data + at + file->word, file->word, file->big_endian);
		uint64_t slot = cw_load(table.data + at, file->word, file->big_endian);

		/* Most of a C++ library's relocations fill its vtables, and are slow to sort. */
		if (!is_lazy && imports->got.end && !cw_range_has(imports->got, slot))
			continue;
		imports->named[imports->named_count++] = (struct cw_relocation){
			.slot = slot,
			.symbol = (uint32_t)(info >> (file->word == 8 ? 32 : 8)),
			.is_lazy = is_lazy,
		};
	}
}

static void find_got(const struct cw_got_layout *layout, uint64_t bias,
		     struct cw_import_table *imports)
{
	const struct cw_elf_file *file = imports->file;
	const struct cw_section *section = cw_elf_section(file, ".got");
	uint64_t start = cw_dynamic_address(file, bias, DT_PLTGOT);

	if (section)
		imports->got =
			(struct cw_range){ section->address, section->address + section->size };
	if (!layout->offset)
		imports->got_pointer = start;
	else if (section && section->size <= layout->reach)
		imports->got_pointer =
			section->address + layout->offset +
			(cw_dynamic_value(file, DT_JMPREL) ? layout->lazy_header : 0);
	if (layout->first_slot_tag && start) {
		imports->first_named_slot =
			start + cw_dynamic_value(file, layout->first_slot_tag) * file->word;
		imports->first_named_symbol = cw_dynamic_value(file, layout->first_symbol_tag);
	}
}

void cw_import_table_read(struct cw_import_table *imports, const struct cw_arch *arch,
			  uint64_t bias, struct cw_arena *arena)
{
	const struct cw_elf_file *file = imports->file;
	bool has_addends =
		cw_dynamic_value(file, DT_RELA) || cw_dynamic_value(file, DT_PLTREL) == DT_RELA;
	struct cw_bytes eager = has_addends ? table_at(bias, file, DT_RELA, DT_RELASZ)
					    : table_at(bias, file, DT_REL, DT_RELSZ);
	struct cw_bytes lazy = table_at(bias, file, DT_JMPREL, DT_PLTRELSZ);
	uint64_t relative_count = cw_dynamic_value(file, has_addends ? DT_RELACOUNT : DT_RELCOUNT);
	size_t each = file->word * (size_t)(has_addends ? 3 : 2);

	imports->entry_size = each;
	imports->relative =
		(struct cw_bytes){ eager.data,
				   (size_t)CW_MIN(relative_count, eager.size / each) * each };
	imports->symbols = cw_dynamic_bytes(file, bias, DT_SYMTAB);
	imports->names = table_at(bias, file, DT_STRTAB, DT_STRSZ);
	find_got(&arch->got, bias, imports);
	imports->named = CW_NEW(arena, struct cw_relocation,
				(eager.size - imports->relative.size + lazy.size) / each);
	if (!imports->named)
		return;
	add_named(imports, eager, imports->relative.size, false);
	add_named(imports, lazy, 0, true);
	qsort(imports->named, imports->named_count, sizeof(*imports->named), cw_compare_keys);
}

bool cw_import_table_find(const struct cw_import_table *imports, uint64_t address,
			  struct cw_relocation *ret)
{
	const struct cw_relocation *named =
		cw_find_floor(imports->named, imports->named_count, sizeof(*named), address);
	uint64_t first = imports->first_named_slot;

	if (named && named->slot == address)
		*ret = *named;
	else if (first && address >= first && cw_range_has(imports->got, address))
		*ret = (struct cw_relocation){ address,
					       (uint32_t)(imports->first_named_symbol +
							  (address - first) / imports->file->word),
					       true };
	else
		return false;
	return true;
}

uint64_t cw_import_table_symbol(const struct cw_import_table *imports, uint32_t index,
				const char **ret_name)
{
	const struct cw_elf_file *file = imports->file;
	struct cw_cursor symbols = cw_cursor_over(imports->symbols, file->big_endian);
	struct cw_cursor names = cw_cursor_over(imports->names, false);
	bool wide = file->word == 8;
	uint64_t start = (uint64_t)index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));

	cw_cursor_seek(&names, cw_take_at(&symbols, start, 4));
	*ret_name = cw_take_string(&names);

	uint64_t type = ELF32_ST_TYPE(cw_take_at(&symbols, start + (wide ? 4 : 12), 1));
	uint64_t section = cw_take_at(&symbols, start + (wide ? 6 : 14), 2);
	return section && type == STT_FUNC
		       ? cw_take_at(&symbols, start + (wide ? 8 : 4), file->word)
		       : 0;
}
