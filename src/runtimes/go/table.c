#include "runtimes/go/table.h"

#include "base/memory.h"
#include "runtimes/go/layout.h"
#include "symbols/module_symbols.h"

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	MAX_INLINE_DEPTH = 256,
};

struct cw_go_table *cw_go_table_create(const struct cw_elf_file *file, uint64_t bias)
{
	struct cw_go_image image;

	if (!cw_go_image_open(file, &image))
		return NULL;
	struct cw_go_table *table = cw_alloc(1, sizeof(*table));
	if (!table) {
		cw_go_image_close(&image);
		return NULL;
	}
	table->image = image;
	table->bias = bias;
	table->big_endian = file->big_endian;
	if (!cw_go_read_layout(table)) {
		cw_go_table_close(table);
		return NULL;
	}
	return table;
}

void cw_go_table_close(struct cw_go_table *table)
{
	if (!table)
		return;
	cw_go_image_close(&table->image);
	cw_map_deinit(&table->frames);
	cw_arena_deinit(&table->arena);
	free(table);
}

/* Also gives the address as an offset in the function. */
static bool find_function(const struct cw_go_table *table, uint64_t address,
			  struct cw_go_function *ret, uint64_t *ret_offset)
{
	const struct cw_go_text_section *text = table->text;
	uint64_t low = 0, high = table->function_count;

	address -= table->bias;
	while (!cw_range_has(text->range, address))
		if (++text == table->text + table->text_count)
			return false;

	uint64_t key = address - text->range.start + text->entry;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		if (cw_go_index_item(table, middle * 2) <= key)
			low = middle;
		else
			high = middle;
	}

	struct cw_range extent = { cw_go_index_item(table, low * 2),
				   cw_go_index_item(table, low * 2 + 2) };
	*ret_offset = key - extent.start;
	return cw_range_has(extent, key) && cw_go_read_function(table, low, ret);
}

/* As Go prints it: the shapes that a generic function was compiled for become "[...]". */
static const char *function_name(struct cw_arena *arena, const char *symbol)
{
	const char *open = strchr(symbol, '[');
	const char *close = strrchr(symbol, ']');

	if (!open || !close || close < open)
		return symbol;
	return cw_arena_printf(arena, "%.*s[...]%s", (int)(open - symbol), symbol, close + 1);
}

struct cw_source_frames cw_go_table_lookup(struct cw_go_table *table, uint64_t address,
					   struct cw_arena *arena)
{
	struct cw_source_frame frames[MAX_INLINE_DEPTH];
	struct cw_go_function function;
	uint64_t offset;
	size_t last = 0;

	if (!find_function(table, address, &function, &offset))
		return (struct cw_source_frames){ 0 };
	frames[0] = table->lines_unusable ? (struct cw_source_frame){ 0 }
					  : cw_go_position_at(table, &function, offset);
	for (int32_t node = cw_go_inline_node_at(table, &function, offset); node >= 0; last++) {
		if (last + 1 == MAX_INLINE_DEPTH ||
		    !cw_go_leave_inlined_call(table, &function, &node, &frames[last],
					      &frames[last + 1])) {
			/* The line belongs to some other function, so it must not be shown. */
			frames[0] = (struct cw_source_frame){ 0 };
			last = 0;
			break;
		}
	}
	frames[last].symbol = function.name;
	for (size_t i = 0; i <= last; i++)
		frames[i].function = function_name(arena, frames[i].symbol);

	const struct cw_source_frame *kept =
		cw_arena_copy(arena, frames, last + 1, sizeof(*frames));
	return (struct cw_source_frames){ kept, kept ? last + 1 : 0 };
}

const struct cw_go_frame *cw_go_table_frame(struct cw_go_table *table, uint64_t address)
{
	struct cw_go_frame *frame = cw_map_get(&table->frames, address);
	struct cw_go_function function;
	uint64_t offset;

	if (frame || !find_function(table, address, &function, &offset))
		return frame;

	/* C code that Go's own linker took in has a name, but no frame sizes. */
	int32_t size = cw_go_pc_value(table, function.sp_table, offset);
	frame = size < 0 ? NULL : CW_NEW(&table->arena, struct cw_go_frame, 1);
	if (!frame)
		return NULL;
	*frame = (struct cw_go_frame){
		.function = function.name,
		.size = (uint32_t)size,
		.is_entry = !offset,
		.is_outermost = function.flags & FLAG_TOP_FRAME,
		.writes_sp = function.flags & FLAG_WRITES_SP,
		.register_abi = table->image.format >= CW_GO_1_18,
	};
	cw_map_put(&table->frames, address, frame);
	return frame;
}

static void *open_table(struct cw_space *space, struct cw_module *module)
{
	const struct cw_elf_file *file = cw_module_file(space, module);

	return file ? cw_go_table_create(file, module->bias) : NULL;
}

static void close_table(void *table)
{
	cw_go_table_close(table);
}

static struct cw_source_frames lookup(void *table, uint64_t address, struct cw_arena *arena)
{
	return cw_go_table_lookup(table, address, arena);
}

static void source_record(void *opened, struct cw_source_record *record)
{
	const struct cw_go_table *table = opened;
	struct cw_go_function function;

	for (uint64_t i = 0; i < table->function_count; i++)
		if (cw_go_read_function(table, i, &function))
			cw_go_add_lines(table, &function, record);
}

const struct cw_symbol_provider cw_go_symbols = {
	.open = open_table,
	.close = close_table,
	.lookup = lookup,
	.source_record = source_record,
};

struct cw_go_table *cw_go_table_of(struct cw_symbols *symbols, struct cw_module *module)
{
	return cw_symbols_runtime_table(symbols, module, &cw_go_symbols);
}

struct cw_go_table *cw_go_table_if_open(struct cw_symbols *symbols, const struct cw_module *module)
{
	const struct cw_module_symbols *own = symbols->modules.items[module->index];

	return own && own->provider == &cw_go_symbols ? own->runtime_table : NULL;
}

const struct cw_go_frame *cw_go_frame_at(struct cw_symbols *symbols, uint64_t address)
{
	struct cw_go_table *table =
		cw_go_table_of(symbols, cw_space_module_at(symbols->space, address));

	return table ? cw_go_table_frame(table, address) : NULL;
}
