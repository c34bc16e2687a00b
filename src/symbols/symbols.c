#include "symbols/symbols.h"

#include "symbols/breakpad.h"
#include "symbols/debug_section.h"
#include "symbols/demangle.h"
#include "symbols/go_table.h"
#include "symbols/symbol_table.h"

#include <elfutils/libdw.h>

struct module_symbols {
	bool has_table, has_go, has_breakpad, has_frame, has_dwarf;
	struct cw_symbol_table table;
	struct cw_go_table *go;
	struct cw_breakpad *breakpad;
	struct cw_debug_section frame;
	Dwarf *dwarf;
};

struct cw_symbols {
	struct cw_space *space;
	struct cw_arena arena;
	struct module_symbols *modules;
};

struct cw_symbols *cw_symbols_create(struct cw_space *space,
				     const struct cw_symbol_options *options)
{
	struct cw_symbols *symbols = calloc(1, sizeof(*symbols));

	(void)options;
	if (!symbols)
		return NULL;
	symbols->space = space;
	symbols->modules = CW_NEW(&symbols->arena, struct module_symbols, space->modules.count);
	if (!symbols->modules) {
		free(symbols);
		return NULL;
	}
	return symbols;
}

void cw_symbols_destroy(struct cw_symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < symbols->space->modules.count; i++) {
		struct module_symbols *own = &symbols->modules[i];
		cw_symbol_table_deinit(&own->table);
		cw_debug_section_close(&own->frame);
		dwarf_end(own->dwarf);
		if (own->go)
			cw_go_table_close(own->go);
		if (own->breakpad)
			cw_breakpad_close(own->breakpad);
	}
	cw_arena_deinit(&symbols->arena);
	free(symbols);
}

static const struct cw_symbol_table *table_of(struct cw_symbols *symbols, struct cw_module *module)
{
	struct module_symbols *own = &symbols->modules[module->index];
	const struct cw_arch *arch = symbols->space->dump->arch;

	if (!own->has_table) {
		struct cw_symbol_files files = { cw_module_file(symbols->space, module),
						 cw_module_debug_file(symbols->space, module),
						 module->bias, arch ? arch->mode_bits : 0 };
		cw_symbol_table_read(&own->table, &files);
		own->has_table = true;
	}
	return &own->table;
}

void cw_symbols_prepare(struct cw_symbols *symbols, const uint64_t *addresses, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cw_module *module = cw_space_module_at(symbols->space, addresses[i]);
		if (module)
			table_of(symbols, module);
	}
}

struct cw_places cw_symbols_lookup(struct cw_symbols *symbols, uint64_t address)
{
	struct cw_module *module = cw_space_module_at(symbols->space, address);
	struct cw_places places = { 0 };
	struct cw_symbol symbol;

	if (module && cw_symbols_go(symbols, module))
		places = cw_go_table_lookup(cw_symbols_go(symbols, module), address,
					    &symbols->arena);
	if (module && !places.count && cw_symbols_breakpad(symbols, module))
		places = cw_breakpad_lookup(cw_symbols_breakpad(symbols, module), address,
					    &symbols->arena);
	if (places.count || !cw_symbols_at(symbols, address, &symbol))
		return places;

	struct cw_place place = { cw_function_name(&symbols->arena, symbol.name), symbol.name };
	places.items = cw_arena_copy(&symbols->arena, &place, 1, sizeof(place));
	places.count = places.items != NULL;
	return places;
}

static bool describe(const struct cw_symbol_table *table, const struct cw_module *module,
		     const struct cw_symbol_entry *entry, struct cw_symbol *ret)
{
	if (!entry)
		return false;

	uint64_t start = entry->address + module->bias;
	*ret = (struct cw_symbol){ { start, start + entry->size },
				   entry->mode,
				   cw_symbol_name(table, entry) };
	return true;
}

bool cw_symbols_at(struct cw_symbols *symbols, uint64_t address, struct cw_symbol *ret)
{
	struct cw_module *module = cw_space_module_at(symbols->space, address);

	if (!module)
		return false;

	const struct cw_symbol_table *table = table_of(symbols, module);
	return describe(table, module, cw_symbol_table_at(table, address - module->bias, NULL),
			ret);
}

bool cw_symbols_find(struct cw_symbols *symbols, struct cw_module *module, const char *name,
		     struct cw_symbol *ret)
{
	const struct cw_symbol_table *table = table_of(symbols, module);

	return describe(table, module, cw_symbol_table_find(table, name), ret);
}

struct cw_bytes cw_symbols_debug_frame(struct cw_symbols *symbols, struct cw_module *module)
{
	struct module_symbols *own = &symbols->modules[module->index];

	if (!own->has_frame)
		cw_debug_section_open(&own->frame, cw_module_debug_file(symbols->space, module),
				      "frame");
	if (!own->has_frame && !own->frame.size)
		cw_debug_section_open(&own->frame, cw_module_file(symbols->space, module), "frame");
	own->has_frame = true;
	return cw_debug_section_whole(&own->frame);
}

struct Dwarf *cw_symbols_dwarf(struct cw_symbols *symbols, struct cw_module *module)
{
	struct module_symbols *own = &symbols->modules[module->index];
	struct cw_elf_file *debug = cw_module_debug_file(symbols->space, module);

	if (!own->has_dwarf && debug)
		own->dwarf = dwarf_begin(debug->fd, DWARF_C_READ);
	own->has_dwarf = true;
	return own->dwarf;
}

struct cw_go_table *cw_symbols_go(struct cw_symbols *symbols, struct cw_module *module)
{
	struct module_symbols *own = &symbols->modules[module->index];

	if (!own->has_go)
		own->go = cw_go_table_open(symbols->space, module);
	own->has_go = true;
	return own->go;
}

struct cw_breakpad *cw_symbols_breakpad(struct cw_symbols *symbols, struct cw_module *module)
{
	struct module_symbols *own = &symbols->modules[module->index];

	if (!own->has_breakpad)
		own->breakpad = cw_breakpad_open(symbols->space, module);
	own->has_breakpad = true;
	return own->breakpad;
}
