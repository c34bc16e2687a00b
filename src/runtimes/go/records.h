/* Inside Go's table: its parts, the functions' records, and their tables of values by pc. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "runtimes/go/image.h"
#include "symbols/source_record.h"
#include "symbols/symbols.h"

enum {
	CW_GO_MAX_TEXT_SECTIONS = 64
};

/* Where a function keeps its tree of inlined calls, and the byte offsets in one node. */
struct cw_go_inline_layout {
	uint8_t pc_table, data_slot;
	uint8_t node_size, name;
	uint8_t call_pc; /* 0: a node starts with its parent, file and line instead */
};

/* A stretch of code, and what the table calls its first byte. */
struct cw_go_text_section {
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
	uint64_t function_data; /* what offsets of a function's data count from */
	const struct cw_go_inline_layout *inlines; /* NULL before Go recorded them */
	bool lines_unusable; /* the inlined calls were not found, so a line may be a callee's */
	struct cw_go_text_section text[CW_GO_MAX_TEXT_SECTIONS];
	size_t text_count;
	struct cw_arena arena;
	struct cw_map frames;
};

struct cw_go_function {
	uint64_t entry; /* as the record repeats it */
	uint64_t size;
	const char *name;
	uint32_t sp_table, file_table, line_table, unit;
	uint32_t pc_table_count, data_count;
	uint8_t flags;
	uint64_t arrays; /* in `functions`: the pc tables' offsets, then the data's */
};

/* The index has a start and a record's offset for each function, then the end of the last. */
uint64_t cw_go_index_item(const struct cw_go_table *table, uint64_t item);
bool cw_go_read_function(const struct cw_go_table *table, uint64_t number,
			 struct cw_go_function *ret);

/* A pc table is a run of (change of value, length) pairs. This is one step through it. */
struct cw_go_pc_run {
	struct cw_cursor pairs;
	int32_t value;
	struct cw_range offsets; /* in the function */
	bool has_begun;
};

struct cw_go_pc_run cw_go_pc_runs(const struct cw_go_table *table, uint64_t pc_table);
bool cw_go_next_run(const struct cw_go_table *table, struct cw_go_pc_run *run);
/* -1 where the pc table says nothing. */
int32_t cw_go_pc_value(const struct cw_go_table *table, uint64_t pc_table, uint64_t offset);

struct cw_source_frame cw_go_position_at(const struct cw_go_table *table,
					 const struct cw_go_function *function, uint64_t offset);
/* Adds the function's lines that are in the record's file. */
void cw_go_add_lines(const struct cw_go_table *table, const struct cw_go_function *function,
		     struct cw_source_record *record);
/* The pc table of the nodes of inlined calls; 0 if the function has none. */
uint64_t cw_go_inline_table(const struct cw_go_table *table, const struct cw_go_function *function);
/* The node of the innermost inlined call; -1 in the function's own code. */
int32_t cw_go_inline_node_at(const struct cw_go_table *table, const struct cw_go_function *function,
			     uint64_t offset);
/* Names the inlined call at `*node`, then moves to its caller. False if the tree is unusable. */
bool cw_go_leave_inlined_call(const struct cw_go_table *table,
			      const struct cw_go_function *function, int32_t *node,
			      struct cw_source_frame *callee, struct cw_source_frame *caller);
