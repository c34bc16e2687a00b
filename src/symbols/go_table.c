/* The layouts are those of Go's runtime/symtab.go, release by release. */
#include "symbols/go_table.h"

#include "base/cursor.h"
#include "base/map.h"
#include "symbols/go_image.h"

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	MAX_INLINE_DEPTH = 256,
	MAX_TEXT_SECTIONS = 64,
	/* Words of runtime.moduledata. */
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
};

/* Where a function keeps its tree of inlined calls, and the byte offsets in one node. */
struct inline_layout {
	uint8_t pc_table, data_slot;
	uint8_t node_size, name;
	uint8_t call_pc; /* 0: a node starts with its parent, file and line instead */
};

static const struct inline_layout inlines_1_9 = { 1, 2, 16, 12, 0 };
static const struct inline_layout inlines_1_12 = { 1, 2, 20, 12, 16 };
static const struct inline_layout inlines_1_13 = { 2, 4, 20, 12, 16 };
static const struct inline_layout inlines_1_16 = { 2, 3, 20, 12, 16 };
static const struct inline_layout inlines_1_20 = { 2, 3, 16, 4, 8 };

/* A stretch of code, and what the table calls its first byte. */
struct text_section {
	struct cw_range range;
	uint64_t entry;
};

struct cw_go_table {
	struct cw_go_image image;
	uint64_t bias;
	uint8_t word, quantum;
	uint8_t entry_size; /* of a function's start: an address, or since 1.18 an offset */
	bool big_endian;
	uint64_t function_count;
	struct cw_bytes names, units, files, pc_tables, index, functions;
	uint64_t function_data;              /* what offsets of a function's data count from */
	const struct inline_layout *inlines; /* NULL before Go recorded them */
	struct text_section text[MAX_TEXT_SECTIONS];
	size_t text_count;
	struct cw_arena arena;
	struct cw_map frames;
};

struct function {
	uint64_t size;
	const char *name;
	uint32_t sp_table, file_table, line_table, unit;
	uint32_t pc_table_count, data_count;
	uint8_t flags;
	uint64_t arrays; /* in `functions`: the pc tables' offsets, then the data's */
};

static uint64_t number_at(const struct cw_go_table *table, struct cw_bytes bytes, uint64_t offset,
			  size_t width)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, table->big_endian);

	return cw_take_at(&cursor, offset, width);
}

static const char *string_at(struct cw_bytes bytes, uint64_t offset)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, false);

	cw_cursor_seek(&cursor, offset);
	const char *text = cw_take_string(&cursor);
	return *text ? text : NULL;
}

static struct cw_bytes table_part(const struct cw_go_table *table, uint64_t offset)
{
	return cw_go_image_bytes(&table->image, table->image.table + offset);
}

static bool mentions(struct cw_bytes bytes, const char *name)
{
	return memmem(bytes.data, bytes.size, name, strlen(name) + 1);
}

/* One format served fourteen releases; functions that came with a release tell them apart. */
static const struct inline_layout *old_inline_layout(struct cw_bytes names)
{
	if (mentions(names, "runtime.goPanicIndex"))
		return &inlines_1_13;
	if (mentions(names, "runtime.(*stackScanState).addObject"))
		return &inlines_1_12;
	return mentions(names, "runtime.gcBgMarkWorker") ? &inlines_1_9 : NULL;
}

static void read_old_header(struct cw_go_table *table, struct cw_cursor *header)
{
	table->names = table->pc_tables = table->functions = table->files = table_part(table, 0);
	table->index = table_part(table, header->pos);
	uint64_t index_size = (table->function_count * 2 + 1) * table->word;
	table->units = table_part(table, number_at(table, table->index, index_size, 4));
	table->inlines = old_inline_layout(table->names);
}

/* Returns the start of the code, where the header has it. */
static uint64_t read_header(struct cw_go_table *table, struct cw_cursor *header)
{
	cw_take(header, table->word); /* the number of files */
	uint64_t text = table->image.format >= CW_GO_1_18 ? cw_take(header, table->word) : 0;

	table->names = table_part(table, cw_take(header, table->word));
	table->units = table_part(table, cw_take(header, table->word));
	table->files = table_part(table, cw_take(header, table->word));
	table->pc_tables = table_part(table, cw_take(header, table->word));
	table->index = table->functions = table_part(table, cw_take(header, table->word));
	table->inlines = table->image.format >= CW_GO_1_20 ? &inlines_1_20 : &inlines_1_16;
	return text;
}

/* Large programs of targets with short branches have their code in several sections. */
static bool read_text_sections(struct cw_go_table *table, size_t field, uint64_t text)
{
	const struct cw_go_image *image = &table->image;
	uint64_t list = cw_go_image_word(image, image->module_data, field);
	uint64_t count = cw_go_image_word(image, image->module_data, field + 1);

	if (count < 2 || count > MAX_TEXT_SECTIONS || cw_go_image_word(image, list, 2) != text)
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t entry = cw_go_image_word(image, list, i * 3);
		uint64_t end = cw_go_image_word(image, list, i * 3 + 1);
		uint64_t start = cw_go_image_word(image, list, i * 3 + 2);
		table->text[i] = (struct text_section){ { start, start + end - entry }, entry };
	}
	table->text_count = (size_t)count;
	return true;
}

/* Since 1.18 code and data are found by offsets, from bases that the module's record has. */
static bool read_bases(struct cw_go_table *table, uint64_t text)
{
	const struct cw_go_image *image = &table->image;
	size_t field =
		image->format == CW_GO_1_18 ? MODULE_FUNCTION_DATA_1_18 : MODULE_FUNCTION_DATA_1_20;

	if (image->module_data) {
		text = cw_go_image_word(image, image->module_data, MODULE_TEXT);
		table->function_data = cw_go_image_word(image, image->module_data, field);
		/* 1.26 put one more word before the list. */
		if (read_text_sections(table, field + 1, text) ||
		    read_text_sections(table, field + 2, text))
			return true;
	}
	table->text[0].range.start = text;
	return text != 0;
}

static bool read_table(struct cw_go_table *table)
{
	struct cw_cursor header = cw_cursor_over(table_part(table, 0), table->big_endian);

	table->quantum = (uint8_t)cw_take_at(&header, 6, 1);
	table->word = (uint8_t)cw_take(&header, 1);
	table->function_count = cw_take(&header, table->word);
	table->entry_size = table->image.format >= CW_GO_1_18 ? 4 : table->word;
	table->text[0].range.end = UINT64_MAX;
	table->text_count = 1;
	if (table->image.format == CW_GO_1_2) {
		read_old_header(table, &header);
		return true;
	}

	uint64_t text = read_header(table, &header);
	return !header.failed && (table->image.format < CW_GO_1_18 || read_bases(table, text));
}

struct cw_go_table *cw_go_table_create(const struct cw_elf_file *file, uint64_t bias)
{
	struct cw_go_image image;

	if (!cw_go_image_open(file, &image))
		return NULL;
	struct cw_go_table *table = calloc(1, sizeof(*table));
	if (!table) {
		cw_go_image_close(&image);
		return NULL;
	}
	table->image = image;
	table->bias = bias;
	table->big_endian = file->big_endian;
	if (!read_table(table)) {
		cw_go_table_close(table);
		return NULL;
	}
	return table;
}

struct cw_go_table *cw_go_table_open(struct cw_space *space, struct cw_module *module)
{
	const struct cw_elf_file *file = cw_module_file(space, module);

	return file ? cw_go_table_create(file, module->bias) : NULL;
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

static bool read_function(const struct cw_go_table *table, uint64_t offset, struct function *ret)
{
	struct cw_cursor record = cw_cursor_over(table->functions, table->big_endian);
	enum cw_go_format format = table->image.format;

	ret->name = string_at(table->names, cw_take_at(&record, offset + table->entry_size, 4));
	cw_take(&record, 8); /* the arguments' size and the deferreturn call */
	ret->sp_table = (uint32_t)cw_take(&record, 4);
	ret->file_table = (uint32_t)cw_take(&record, 4);
	ret->line_table = (uint32_t)cw_take(&record, 4);
	ret->pc_table_count = (uint32_t)cw_take(&record, 4);
	ret->unit = format >= CW_GO_1_16 ? (uint32_t)cw_take(&record, 4) : 0;
	if (format >= CW_GO_1_20)
		cw_take(&record, 4); /* the first line */
	if (!table->inlines || table->inlines == &inlines_1_9) {
		ret->flags = 0;
		ret->data_count = (uint32_t)cw_take(&record, 4);
	} else {
		cw_take(&record, 1); /* a kind, renumbered by most releases */
		ret->flags = (uint8_t)cw_take(&record, 1);
		cw_take(&record, 1);
		ret->data_count = (uint32_t)cw_take(&record, 1);
	}
	ret->arrays = record.pos;
	return !record.failed && ret->name;
}

/* The index has a start and a record's offset for each function, then the end of the last. */
static uint64_t index_item(const struct cw_go_table *table, uint64_t item)
{
	return number_at(table, table->index, item * table->entry_size, table->entry_size);
}

/* Also gives the address as an offset in the function. */
static bool find_function(const struct cw_go_table *table, uint64_t address, struct function *ret,
			  uint64_t *ret_offset)
{
	const struct text_section *text = table->text;
	uint64_t low = 0, high = table->function_count;

	address -= table->bias;
	while (!cw_range_has(text->range, address))
		if (++text == table->text + table->text_count)
			return false;

	uint64_t key = address - text->range.start + text->entry;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		if (index_item(table, middle * 2) <= key)
			low = middle;
		else
			high = middle;
	}

	struct cw_range extent = { index_item(table, low * 2), index_item(table, low * 2 + 2) };
	ret->size = extent.end - extent.start;
	*ret_offset = key - extent.start;
	return cw_range_has(extent, key) &&
	       read_function(table, index_item(table, low * 2 + 1), ret);
}

/* A pc table is a run of (change of value, length) pairs. -1 where it says nothing. */
static int32_t pc_value(const struct cw_go_table *table, uint64_t pc_table, uint64_t offset)
{
	struct cw_cursor pairs = cw_cursor_over(table->pc_tables, false);
	uint32_t value = UINT32_MAX;
	uint64_t end = 0;

	if (!pc_table)
		return -1;
	cw_cursor_seek(&pairs, pc_table);
	for (bool first = true; end <= offset; first = false) {
		uint32_t zigzag = (uint32_t)cw_take_uleb(&pairs);
		end += (uint64_t)(uint32_t)cw_take_uleb(&pairs) * table->quantum;
		if (pairs.failed || (!zigzag && !first))
			return -1;
		value += zigzag >> 1 ^ -(zigzag & 1);
	}
	return (int32_t)value;
}

static const char *file_name(const struct cw_go_table *table, const struct function *function,
			     int32_t number)
{
	struct cw_cursor unit = cw_cursor_over(table->units, table->big_endian);
	uint64_t offset = cw_take_at(&unit, ((uint64_t)function->unit + (uint32_t)number) * 4, 4);

	return number < 0 || unit.failed ? NULL : string_at(table->files, offset);
}

static struct cw_place position(const struct cw_go_table *table, const struct function *function,
				int32_t file, int32_t line)
{
	const char *name = file_name(table, function, file);

	return (struct cw_place){ .file = name, .line = name && line > 0 ? (uint32_t)line : 0 };
}

static struct cw_place position_at(const struct cw_go_table *table, const struct function *function,
				   uint64_t offset)
{
	return position(table, function, pc_value(table, function->file_table, offset),
			pc_value(table, function->line_table, offset));
}

/* The node of the innermost inlined call; -1 in the function's own code. */
static int32_t inline_node_at(const struct cw_go_table *table, const struct function *function,
			      uint64_t offset)
{
	if (!table->inlines || table->inlines->pc_table >= function->pc_table_count)
		return -1;

	uint64_t slot = function->arrays + UINT64_C(4) * table->inlines->pc_table;
	return pc_value(table, number_at(table, table->functions, slot, 4), offset);
}

static struct cw_bytes inline_tree(const struct cw_go_table *table, const struct function *function)
{
	uint64_t array = function->arrays + UINT64_C(4) * function->pc_table_count;
	uint64_t size = table->entry_size;

	if (table->inlines->data_slot >= function->data_count)
		return (struct cw_bytes){ 0 };
	array += -array % size;

	uint64_t item = number_at(table, table->functions, array + table->inlines->data_slot * size,
				  table->entry_size);
	bool present = table->image.format >= CW_GO_1_18
			       ? table->function_data && item != UINT32_MAX
			       : item != 0;
	return present ? cw_go_image_bytes(&table->image, table->function_data + item)
		       : (struct cw_bytes){ 0 };
}

/* Names the inlined call at `*node`, then moves to its caller. False if the tree is unusable. */
static bool leave_inlined_call(const struct cw_go_table *table, const struct function *function,
			       int32_t *node, struct cw_place *callee, struct cw_place *caller)
{
	const struct inline_layout *layout = table->inlines;
	struct cw_cursor tree = cw_cursor_over(inline_tree(table, function), table->big_endian);
	uint64_t start = (uint64_t)*node * layout->node_size;
	uint64_t name = cw_take_at(&tree, start + layout->name, 4);

	callee->symbol = string_at(table->names, name);
	if (layout->call_pc) {
		uint64_t call = cw_take_at(&tree, start + layout->call_pc, 4);
		if (call >= function->size)
			return false;
		*node = inline_node_at(table, function, call);
		*caller = position_at(table, function, call);
	} else {
		*node = (int32_t)cw_take_at(&tree, start, 4);
		int32_t file = (int32_t)cw_take(&tree, 4);
		*caller = position(table, function, file, (int32_t)cw_take(&tree, 4));
	}
	return !tree.failed && callee->symbol;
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

struct cw_places cw_go_table_lookup(struct cw_go_table *table, uint64_t address,
				    struct cw_arena *arena)
{
	struct cw_place places[MAX_INLINE_DEPTH];
	struct function function;
	uint64_t offset;
	size_t last = 0;

	if (!find_function(table, address, &function, &offset))
		return (struct cw_places){ 0 };
	places[0] = position_at(table, &function, offset);
	for (int32_t node = inline_node_at(table, &function, offset); node >= 0; last++) {
		if (last + 1 == MAX_INLINE_DEPTH ||
		    !leave_inlined_call(table, &function, &node, &places[last],
					&places[last + 1])) {
			/* The line belongs to some other function, so it must not be shown. */
			places[0] = (struct cw_place){ 0 };
			last = 0;
			break;
		}
	}
	places[last].symbol = function.name;
	for (size_t i = 0; i <= last; i++)
		places[i].function = function_name(arena, places[i].symbol);

	const struct cw_place *kept = cw_arena_copy(arena, places, last + 1, sizeof(*places));
	return (struct cw_places){ kept, kept ? last + 1 : 0 };
}

const struct cw_go_frame *cw_go_table_frame(struct cw_go_table *table, uint64_t address)
{
	struct cw_go_frame *frame = cw_map_get(&table->frames, address);
	struct function function;
	uint64_t offset;

	if (frame || !find_function(table, address, &function, &offset))
		return frame;

	/* C code that Go's own linker took in has a name, but no frame sizes. */
	int32_t size = pc_value(table, function.sp_table, offset);
	frame = size < 0 ? NULL : CW_NEW(&table->arena, struct cw_go_frame, 1);
	if (!frame)
		return NULL;
	*frame = (struct cw_go_frame){
		.function = function.name,
		.size = (uint32_t)size,
		.is_outermost = function.flags & FLAG_TOP_FRAME,
		.writes_sp = function.flags & FLAG_WRITES_SP,
		.register_abi = table->image.format >= CW_GO_1_18,
	};
	cw_map_put(&table->frames, address, frame);
	return frame;
}
