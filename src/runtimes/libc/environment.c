#include "runtimes/libc/environment.h"

#include "base/text.h"
#include "dump/process_layout.h"
#include "symbols/symbols.h"

#include <ctype.h>

enum {
	MAX_VARIABLES = 1 << 18,
	MAX_DATA_SEARCHED = 256 << 10,
	NAME_PREVIEW = 128,
};

struct reader {
	struct cw_space *space;
	struct cw_dump *dump;
	struct cw_symbols *symbols;
	cw_variable_fn *visit;
	void *context;
};

static void read_array(struct reader *reader, uint64_t array)
{
	for (int64_t i = 0; i < MAX_VARIABLES; i++) {
		uint64_t address = cw_dump_word_at(reader->dump, array, i);
		if (!address)
			return;
		reader->visit(reader->context, address, CW_UNTIL_NUL);
	}
}

static uint64_t symbol_address(struct reader *reader, struct cw_module *module, const char *name)
{
	struct cw_symbol symbol;

	return module && cw_symbols_find(reader->symbols, module, name, &symbol)
		       ? symbol.range.start
		       : 0;
}

/* A program that names `environ` has its own copy, and the C library's then stays null. */
static bool read_environ_of(struct reader *reader, struct cw_module *module)
{
	static const char *const names[] = { "__environ", "environ" };

	for (size_t i = 0; i < CW_COUNT(names); i++) {
		uint64_t array =
			cw_dump_word_at(reader->dump, symbol_address(reader, module, names[i]), 0);
		if (array) {
			read_array(reader, array);
			return true;
		}
	}
	return false;
}

/* Whether the array lies on a heap or a stack, and begins with a NAME=VALUE. */
static bool is_environ(struct reader *reader, uint64_t array)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(reader->dump, array);
	char text[NAME_PREVIEW + 1] = "";
	size_t size = 0;

	if (!mapping || mapping->path || cw_space_module_at(reader->space, array))
		return false;

	uint64_t first = cw_dump_word_at(reader->dump, array, 0);
	if (cw_dump_mapping_at(reader->dump, first))
		cw_space_read(reader->space, first, text, NAME_PREVIEW);
	while (isalnum((unsigned char)text[size]) || text[size] == '_')
		size++;
	return size && text[size] == '=';
}

/* With no symbol for it, `environ` is known by what it points at. A C library's data comes last. */
static void search_data(struct reader *reader, const struct cw_module *module)
{
	struct cw_dump *dump = reader->dump;
	uint64_t last_array = 0;

	CW_EACH (mapping, dump->mappings) {
		struct cw_range data = cw_range_overlap(mapping->range, module->range);

		if (!(mapping->access & CW_WRITE) || data.start >= data.end)
			continue;
		data = cw_range_overlap(data, cw_range_around(data.end, MAX_DATA_SEARCHED, 0));
		for (uint64_t at = data.start; at < data.end; at += dump->word) {
			uint64_t array = cw_dump_word_at(dump, at, 0);
			if (array && array != last_array && is_environ(reader, array))
				read_array(reader, last_array = array);
		}
	}
}

static struct cw_module *find_c_library(struct cw_space *space)
{
	CW_EACH (module, space->modules)
		if (cw_starts_with(module->name, "libc.") ||
		    cw_starts_with(module->name, "libc-") ||
		    cw_starts_with(module->name, "ld-musl-"))
			return module;
	return NULL;
}

void cw_libc_environment(struct cw_space *space, struct cw_symbols *symbols, cw_variable_fn *visit,
			 void *context)
{
	struct reader reader = { space, space->dump, symbols, visit, context };
	struct cw_module *program = space->main, *library = find_c_library(space);

	if (read_environ_of(&reader, library) || read_environ_of(&reader, program))
		return;
	/* A static program with another runtime's tables has no C library to speak of. */
	if (library || (program && !cw_symbols_has_runtime_table(symbols, program)))
		search_data(&reader, library ? library : program);
}
