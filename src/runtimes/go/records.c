#include "runtimes/go/records.h"

#include "base/text.h"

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

/* Since 1.16 the names lie end to end, so an offset into the middle of one was misread. */
static const char *name_at(const struct cw_go_table *table, uint64_t offset)
{
	if (table->image.format >= CW_GO_1_16 && offset &&
	    number_at(table, table->names, offset - 1, 1))
		return NULL;
	return string_at(table->names, offset);
}

uint64_t cw_go_index_item(const struct cw_go_table *table, uint64_t item)
{
	return number_at(table, table->index, item * table->entry_size, table->entry_size);
}

bool cw_go_read_function(const struct cw_go_table *table, uint64_t number,
			 struct cw_go_function *ret)
{
	struct cw_cursor record = cw_cursor_over(table->functions, table->big_endian);
	enum cw_go_format format = table->image.format;

	ret->size = cw_go_index_item(table, number * 2 + 2) - cw_go_index_item(table, number * 2);
	ret->entry =
		cw_take_at(&record, cw_go_index_item(table, number * 2 + 1), table->entry_size);
	ret->name = name_at(table, cw_take(&record, 4));
	cw_take(&record, 8); /* the arguments' size and the deferreturn call */
	ret->sp_table = (uint32_t)cw_take(&record, 4);
	ret->file_table = (uint32_t)cw_take(&record, 4);
	ret->line_table = (uint32_t)cw_take(&record, 4);
	ret->pc_table_count = (uint32_t)cw_take(&record, 4);
	ret->unit = format >= CW_GO_1_16 ? (uint32_t)cw_take(&record, 4) : 0;
	if (format >= CW_GO_1_20)
		cw_take(&record, 4); /* the first line */
	if (!table->inlines || !table->inlines->call_pc) {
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

struct cw_go_pc_run cw_go_pc_runs(const struct cw_go_table *table, uint64_t pc_table)
{
	struct cw_go_pc_run run = { .pairs = cw_cursor_over(table->pc_tables, false), .value = -1 };

	cw_cursor_seek(&run.pairs, pc_table);
	run.pairs.failed |= !pc_table;
	return run;
}

bool cw_go_next_run(const struct cw_go_table *table, struct cw_go_pc_run *run)
{
	uint32_t zigzag = (uint32_t)cw_take_uleb(&run->pairs);
	uint64_t length = (uint64_t)(uint32_t)cw_take_uleb(&run->pairs) * table->quantum;

	if (run->pairs.failed || (!zigzag && run->has_begun))
		return false;
	run->has_begun = true;
	run->value = (int32_t)((uint32_t)run->value + (zigzag >> 1 ^ -(zigzag & 1)));
	run->offsets = (struct cw_range){ run->offsets.end, run->offsets.end + length };
	return true;
}

int32_t cw_go_pc_value(const struct cw_go_table *table, uint64_t pc_table, uint64_t offset)
{
	for (struct cw_go_pc_run run = cw_go_pc_runs(table, pc_table); cw_go_next_run(table, &run);)
		if (offset < run.offsets.end)
			return run.value;
	return -1;
}

static const char *file_name(const struct cw_go_table *table, const struct cw_go_function *function,
			     int32_t number)
{
	struct cw_cursor unit = cw_cursor_over(table->units, table->big_endian);
	uint64_t offset = cw_take_at(&unit, ((uint64_t)function->unit + (uint32_t)number) * 4, 4);

	return number < 0 || unit.failed ? NULL : string_at(table->files, offset);
}

static struct cw_source_frame position(const struct cw_go_table *table,
				       const struct cw_go_function *function, int32_t file,
				       int32_t line)
{
	const char *name = file_name(table, function, file);

	return (struct cw_source_frame){ .file = name,
					 .line = name && line > 0 ? (uint32_t)line : 0 };
}

struct cw_source_frame cw_go_position_at(const struct cw_go_table *table,
					 const struct cw_go_function *function, uint64_t offset)
{
	return position(table, function, cw_go_pc_value(table, function->file_table, offset),
			cw_go_pc_value(table, function->line_table, offset));
}

/* Line 1 is left out: the compiler gives it to the jump of an endless loop. */
void cw_go_add_lines(const struct cw_go_table *table, const struct cw_go_function *function,
		     struct cw_source_record *record)
{
	struct cw_go_pc_run files = cw_go_pc_runs(table, function->file_table);
	struct cw_go_pc_run lines = cw_go_pc_runs(table, function->line_table);

	while (cw_go_next_run(table, &files) && files.offsets.start < function->size) {
		if (!cw_same_text(file_name(table, function, files.value), record->path))
			continue;
		while (lines.offsets.end < files.offsets.end && cw_go_next_run(table, &lines))
			if (lines.offsets.end > files.offsets.start && lines.value > 1)
				cw_source_record_add(record, (uint32_t)lines.value, 0);
	}
}

uint64_t cw_go_inline_table(const struct cw_go_table *table, const struct cw_go_function *function)
{
	if (!table->inlines || table->inlines->pc_table >= function->pc_table_count)
		return 0;
	return number_at(table, table->functions,
			 function->arrays + UINT64_C(4) * table->inlines->pc_table, 4);
}

int32_t cw_go_inline_node_at(const struct cw_go_table *table, const struct cw_go_function *function,
			     uint64_t offset)
{
	return cw_go_pc_value(table, cw_go_inline_table(table, function), offset);
}

static struct cw_bytes inline_tree(const struct cw_go_table *table,
				   const struct cw_go_function *function)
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

bool cw_go_leave_inlined_call(const struct cw_go_table *table,
			      const struct cw_go_function *function, int32_t *node,
			      struct cw_source_frame *callee, struct cw_source_frame *caller)
{
	const struct cw_go_inline_layout *layout = table->inlines;
	struct cw_cursor tree = cw_cursor_over(inline_tree(table, function), table->big_endian);
	uint64_t start = (uint64_t)*node * layout->node_size;
	uint64_t name = cw_take_at(&tree, start + layout->name, 4);

	callee->symbol = name_at(table, name);
	if (layout->call_pc) {
		uint64_t call = cw_take_at(&tree, start + layout->call_pc, 4);
		if (call >= function->size)
			return false;
		*node = cw_go_inline_node_at(table, function, call);
		*caller = cw_go_position_at(table, function, call);
	} else {
		*node = (int32_t)cw_take_at(&tree, start, 4);
		int32_t file = (int32_t)cw_take(&tree, 4);
		*caller = position(table, function, file, (int32_t)cw_take(&tree, 4));
	}
	return !tree.failed && callee->symbol;
}
