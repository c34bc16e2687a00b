#include "runtimes/linux/symbols.h"

#include "base/sort.h"
#include "base/text.h"
#include "dump/kernel.h"
#include "dump/limits.h"
#include "loaders/kernel/memory.h"
#include "symbols/elf/symbol_table.h"

enum {
	LONGEST_NAME = 512
};

typedef CW_VECTOR(struct cw_symbol_entry) entry_list;

static void add_image_symbols(const struct cw_kernel *kernel, struct cw_range range,
			      entry_list *entries)
{
	CW_EACH (symbol, kernel->symbols)
		if (cw_range_has(range, symbol->address))
			cw_vector_push(entries,
				       (struct cw_symbol_entry){ .address = symbol->address,
								 .name = symbol->name });
}

/* Returns the names. The kernel has made each symbol's value its address. */
static struct cw_bytes add_module_symbols(struct cw_dump *dump,
					  const struct cw_kernel_module *module,
					  struct cw_arena *arena, entry_list *entries)
{
	CW_SCOPED_ARENA(scratch);
	size_t count = (size_t)CW_MIN(module->elf_symbol_count, CW_MAX_KERNEL_SYMBOLS), size = 0;
	const uint8_t *symbols =
		cw_kernel_copy(dump, module->elf_symbols, count * sizeof(Elf64_Sym), &scratch);

	for (size_t i = 0; symbols && i < count; i++)
		size = CW_MAX(size, cw_load(symbols + i * sizeof(Elf64_Sym), 4, dump->big_endian));
	size += LONGEST_NAME;

	char *names =
		symbols && size < CW_MAX_KERNEL_TABLE_SIZE ? CW_NEW(arena, char, size + 1) : NULL;
	if (!names)
		return (struct cw_bytes){ 0 };
	cw_dump_read(dump, module->elf_strings, names, size);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *symbol = symbols + i * sizeof(Elf64_Sym);
		struct cw_symbol_entry entry = {
			.address = cw_load(symbol + offsetof(Elf64_Sym, st_value), 8,
					   dump->big_endian),
			.size = (uint32_t)cw_load(symbol + offsetof(Elf64_Sym, st_size), 8,
						  dump->big_endian),
			.name = (uint32_t)cw_load(symbol, 4, dump->big_endian),
		};
		const char *name = names + entry.name;

		/* Assemblers' own labels name no function. */
		if (cw_range_has(module->range, entry.address) && name[0] && name[0] != '$' &&
		    !cw_starts_with(name, ".L"))
			cw_vector_push(entries, entry);
	}
	cw_vector_sort_by_key(entries);
	return (struct cw_bytes){ (uint8_t *)names, size + 1 };
}

/* As in the kernel's own traces, the first symbol at an address names all up to the next. */
static void settle_entries(entry_list *entries, const struct cw_module *module)
{
	size_t kept = 0;

	CW_EACH (entry, *entries)
		if (!kept || entries->items[kept - 1].address != entry->address)
			entries->items[kept++] = *entry;
	entries->count = kept;
	for (size_t i = 0; i < kept; i++) {
		struct cw_symbol_entry *entry = &entries->items[i];
		uint64_t end = i + 1 < kept ? entry[1].address : module->range.end;
		uint32_t room = (uint32_t)CW_MIN(end - entry->address, UINT32_MAX);

		entry->size = entry->size ? CW_MIN(entry->size, room) : room;
		entry->flags = CW_SYMBOL_CODE;
		entry->address -= module->bias;
	}
}

static bool read_dumped_symbols(struct cw_space *space, const struct cw_module *module,
				struct cw_arena *arena, struct cw_symbol_table *table)
{
	const struct cw_kernel *kernel = space->dump->kernel;
	const struct cw_kernel_module *own =
		kernel ? cw_kernel_module_at(kernel, module->range.start) : NULL;
	entry_list entries = { 0 };

	if (!own)
		return false;

	struct cw_bytes names = kernel->names;
	if (own->is_image)
		add_image_symbols(kernel, module->range, &entries);
	else
		names = add_module_symbols(space->dump, own, arena, &entries);
	if (!entries.count) {
		if (!own->is_image)
			cw_warn(&space->warnings,
				"the symbols of the module %s are not in the dump", own->name);
		return false;
	}
	settle_entries(&entries, module);
	*table = (struct cw_symbol_table){ .items = entries.items,
					   .count = entries.count,
					   .names[CW_FROM_SYMTAB] = names,
					   .owned = entries.items };
	return true;
}

const struct cw_symbol_provider cw_linux_symbols = { .read_dumped_symbols = read_dumped_symbols };
