#include "analysis/privacy/environment.h"

#include "base/text.h"
#include "dump/process_layout.h"
#include "loaders/startup_block.h"
#include "runtimes/runtime.h"

#include <ctype.h>

enum {
	MAX_VARIABLES = 1 << 18,
	MAX_VARIABLE_SIZE = 1 << 20,
	MAX_DATA_SEARCHED = 256 << 10,
	NAME_PREVIEW = 128,
	CHUNK = 256,
};

struct later_reader {
	struct cw_environment *environment;
	struct cw_analysis *analysis;
	struct cw_dump *dump;
	struct cw_range initial;
	size_t bytes_left;
	size_t initial_count, copied_count;
};

static void add_variable(struct cw_environment *environment, const char *text, bool was_set_later)
{
	const char *equals = strchr(text, '=');
	const char *value = equals ? equals + 1 : text;
	struct cw_environment_variable variable = {
		{ (const uint8_t *)text, equals ? (size_t)(equals - text) : 0 },
		{ (const uint8_t *)value, strlen(value) },
		was_set_later,
	};

	if (*value)
		cw_vector_push(&environment->variables, variable);
}

/* A NUL must follow the `size` bytes. */
static void add_strings(struct cw_environment *environment, const char *strings, size_t size)
{
	for (size_t at = 0; strings && at < size; at += strlen(strings + at) + 1)
		add_variable(environment, strings + at, false);
}

static void read_range(struct cw_environment *environment, struct cw_dump *dump,
		       struct cw_range range)
{
	size_t size = (size_t)CW_MIN(range.end - range.start, CW_MAX_STARTUP_SIZE);
	char *strings = CW_NEW(&environment->arena, char, size + 1);
	size_t got = strings ? cw_dump_read(dump, range.start, strings, size) : 0;

	add_strings(environment, strings, got);
	environment->is_known |= range.end && got == size;
}

void cw_environment_read_initial(struct cw_environment *environment, struct cw_dump *dump)
{
	struct cw_bytes listed = dump->listed_environment;
	char *copy = CW_NEW(&environment->arena, char, listed.size + 1);
	bool recording = dump->recording;

	if (copy && listed.size)
		add_strings(environment, memcpy(copy, listed.data, listed.size), listed.size);
	environment->is_known = dump->lists_environment;
	dump->recording = false;
	if (!dump->is_own && !dump->lists_environment)
		read_range(environment, dump, cw_initial_environment(dump));
	dump->recording = recording;
}

static void add_later(struct later_reader *reader, uint64_t address, uint64_t limit)
{
	CW_VECTOR(char) text = { 0 };
	bool goes_on = !cw_range_has(reader->initial, address);

	limit = CW_MIN(CW_MIN(limit, MAX_VARIABLE_SIZE), reader->bytes_left);
	while (goes_on && text.count < limit && cw_vector_reserve(&text, CHUNK)) {
		char *chunk = text.items + text.count;
		size_t size = strnlen(
			chunk, cw_space_read(reader->analysis->space, address + text.count, chunk,
					     (size_t)CW_MIN(CHUNK, limit - text.count)));

		text.count += size;
		goes_on = size == CHUNK;
	}

	const char *kept = cw_arena_strndup(&reader->environment->arena, text.items, text.count);
	if (kept)
		add_variable(reader->environment, kept, true);
	reader->bytes_left -= text.count;
	cw_vector_deinit(&text);
}

static void read_array(struct later_reader *reader, uint64_t array)
{
	for (int64_t i = 0; i < MAX_VARIABLES; i++) {
		uint64_t address = cw_dump_word_at(reader->dump, array, i);
		if (!address)
			return;
		add_later(reader, address, MAX_VARIABLE_SIZE);
	}
}

static uint64_t symbol_address(struct later_reader *reader, struct cw_module *module,
			       const char *name)
{
	struct cw_symbol symbol;

	return module && cw_symbols_find(reader->analysis->symbols, module, name, &symbol)
		       ? symbol.range.start
		       : 0;
}

/* A program that names `environ` has its own copy, and the C library's then stays null. */
static bool read_environ_of(struct later_reader *reader, struct cw_module *module)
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

/* A runtime's copy begins with the initial variables, in their order: those are not added again. */
static void add_copied(void *context, uint64_t address, uint64_t size)
{
	struct later_reader *reader = context;
	size_t added = reader->environment->variables.count;

	add_later(reader, address, size);
	if (reader->environment->variables.count == added)
		return;

	const struct cw_environment_variable *all = reader->environment->variables.items;
	size_t initial = reader->copied_count++;
	if (initial < reader->initial_count &&
	    cw_same_text((const char *)all[initial].name.data, (const char *)all[added].name.data))
		reader->environment->variables.count--;
}

/* Whether the array lies on a heap or a stack, and begins with a NAME=VALUE. */
static bool is_environ(struct later_reader *reader, uint64_t array)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(reader->dump, array);
	char text[NAME_PREVIEW + 1] = "";
	size_t size = 0;

	if (!mapping || mapping->path || cw_space_module_at(reader->analysis->space, array))
		return false;

	uint64_t first = cw_dump_word_at(reader->dump, array, 0);
	if (cw_dump_mapping_at(reader->dump, first))
		cw_space_read(reader->analysis->space, first, text, NAME_PREVIEW);
	while (isalnum((unsigned char)text[size]) || text[size] == '_')
		size++;
	return size && text[size] == '=';
}

/* With no symbol for it, `environ` is known by what it points at. A C library's data comes last. */
static void search_data(struct later_reader *reader, const struct cw_module *module)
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

void cw_environment_read_later(struct cw_environment *environment, struct cw_analysis *analysis)
{
	struct cw_dump *dump = analysis->dump;
	bool recording = dump->recording;

	if (dump->is_own)
		return;
	dump->recording = false;

	struct cw_module *program = analysis->space->main, *libc = find_c_library(analysis->space);
	struct later_reader reader = { environment,
				       analysis,
				       dump,
				       cw_initial_environment(dump),
				       CW_MAX_STARTUP_SIZE,
				       environment->variables.count };
	bool has_own_copy = false;

	CW_EACH_RUNTIME (runtime)
		if (runtime->environment)
			has_own_copy |= runtime->environment(analysis->space, analysis->symbols,
							     add_copied, &reader);
	if (!read_environ_of(&reader, libc) && !read_environ_of(&reader, program) &&
	    (libc || (program && !has_own_copy)))
		search_data(&reader, libc ? libc : program);
	dump->recording = recording;
}

void cw_environment_deinit(struct cw_environment *environment)
{
	cw_vector_deinit(&environment->variables);
	cw_arena_deinit(&environment->arena);
}
