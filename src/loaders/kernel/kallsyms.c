#include "loaders/kernel/kallsyms.h"

#include "base/cursor.h"
#include "base/sort.h"
#include "dump/limits.h"
#include "loaders/kernel/vmcoreinfo.h"

enum {
	TOKENS = 256,
	LONGEST_NAME = 512, /* with its type */
};

struct table {
	struct cw_dump *dump;
	struct cw_bytes tokens[TOKENS];
	CW_VECTOR(uint8_t) names;
	/* The compressed names do not say where they end, so they are read piece by piece. */
	uint64_t next;
	struct cw_cursor window;
	uint8_t window_bytes[2 * CW_KERNEL_PAGE];
};

/* How a symbol's 32 bits give its address. */
enum encoding {
	FROM_BASE,
	ABSOLUTE_OR_FROM_BASE, /* x86-64 before Linux 6.15, for its per-CPU variables */
	FROM_ITSELF,           /* since 7.0 */
	ENCODINGS,
};

static bool read_tokens(struct cw_kernel_reader *reader, struct table *table)
{
	struct cw_dump *dump = reader->dump;
	uint64_t start = cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_token_table)");
	uint64_t index = cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_token_index)");

	for (size_t i = 0; i < TOKENS; i++) {
		char text[LONGEST_NAME];
		uint64_t offset;

		if (!cw_dump_read_number(dump, index + 2 * i, 2, &offset))
			return false;

		size_t size = cw_dump_read(dump, start + offset, text, sizeof(text));
		size_t length = strnlen(text, size);
		table->tokens[i] = (struct cw_bytes){
			(const uint8_t *)cw_arena_strndup(&reader->scratch, text, length), length
		};
		if (length == size || !table->tokens[i].data)
			return false;
	}
	return true;
}

static struct cw_bytes take_compressed_name(struct table *table)
{
	struct cw_cursor *window = &table->window;

	if (cw_cursor_left(window) < LONGEST_NAME + 2) {
		table->next += window->pos;
		size_t size = cw_dump_read(table->dump, table->next, table->window_bytes,
					   sizeof(table->window_bytes));
		*window = cw_cursor_over((struct cw_bytes){ table->window_bytes, size }, false);
	}
	return cw_take_bytes(window, cw_take_uleb(window));
}

static bool expand_name(struct table *table, struct cw_kernel_symbol *symbol)
{
	struct cw_bytes compressed = take_compressed_name(table);
	size_t length = 0;

	if (compressed.size > LONGEST_NAME || table->names.count > CW_MAX_KERNEL_TABLE_SIZE ||
	    !cw_vector_reserve(&table->names, LONGEST_NAME + 1))
		return false;

	uint8_t *name = table->names.items + table->names.count;
	for (size_t i = 0; i < compressed.size; i++) {
		struct cw_bytes token = table->tokens[compressed.data[i]];
		if (length + token.size > LONGEST_NAME)
			return false;
		for (size_t j = 0; j < token.size; j++)
			name[length++] = token.data[j];
	}
	name[length] = '\0';
	symbol->type = (char)name[0];
	symbol->name = (uint32_t)table->names.count + 1;
	table->names.count += length + 1;
	return length;
}

static uint64_t decode(enum encoding encoding, uint64_t base, uint64_t place, uint64_t bits)
{
	int64_t offset = cw_sign_extend(bits, 32);

	if (encoding == FROM_ITSELF)
		return place + (uint64_t)offset;
	if (encoding == ABSOLUTE_OR_FROM_BASE)
		return offset >= 0 ? bits : base - 1 - (uint64_t)offset;
	return base + bits;
}

/* Nothing names the encoding, but only the right one gives the address of _stext. */
static bool read_addresses(struct cw_kernel_reader *reader)
{
	struct cw_dump *dump = reader->dump;
	struct cw_kernel *kernel = reader->kernel;
	uint64_t start = cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_offsets)");
	uint64_t base = cw_dump_word_at(
		dump, cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_relative_base)"), 0);
	const uint8_t *offsets =
		cw_kernel_copy(dump, start, (uint64_t)4 * kernel->symbols.count, &reader->scratch);

	for (enum encoding encoding = 0; offsets && encoding < ENCODINGS; encoding++) {
		for (size_t i = 0; i < kernel->symbols.count; i++)
			kernel->symbols.items[i].address =
				decode(encoding, base, start + 4 * i,
				       cw_load(offsets + 4 * i, 4, dump->big_endian));
		if (cw_kernel_address(kernel, "_stext") == kernel->text.start)
			return true;
	}
	return false;
}

static bool is_sorted(const struct cw_kernel *kernel)
{
	for (size_t i = 1; i < kernel->symbols.count; i++)
		if (kernel->symbols.items[i].address < kernel->symbols.items[i - 1].address)
			return false;
	return true;
}

static bool read_table(struct cw_kernel_reader *reader, struct table *table)
{
	struct cw_dump *dump = reader->dump;
	struct cw_kernel *kernel = reader->kernel;
	uint64_t count = cw_kernel_number(
		dump, cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_num_syms)"), 4);

	if (!count || count > CW_MAX_KERNEL_SYMBOLS || !read_tokens(reader, table))
		return false;
	kernel->symbols.items = CW_NEW(&dump->arena, struct cw_kernel_symbol, (size_t)count);
	if (!kernel->symbols.items)
		return false;
	kernel->symbols.count = (size_t)count;
	CW_EACH (symbol, kernel->symbols)
		if (!expand_name(table, symbol))
			return false;
	kernel->names =
		cw_dump_keep(dump, (struct cw_bytes){ table->names.items, table->names.count });
	return kernel->names.size && read_addresses(reader) &&
	       (is_sorted(kernel) || cw_vector_sort_by_key(&kernel->symbols));
}

bool cw_read_kallsyms(struct cw_kernel_reader *reader)
{
	struct table table = {
		.dump = reader->dump,
		.next = cw_vmcoreinfo_number(reader->info, "SYMBOL(kallsyms_names)"),
	};
	bool done = reader->kernel->text.start && read_table(reader, &table);

	if (!done)
		reader->kernel->symbols.count = 0;
	cw_vector_deinit(&table.names);
	return done;
}
