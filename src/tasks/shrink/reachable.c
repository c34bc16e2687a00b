#include "tasks/shrink/reachable.h"

#include "base/map.h"
#include "dump/process_layout.h"

enum {
	PIECE = 256,
	PIECES_BEFORE = 2, /* an object's header, or the variables below a thread's pointer */
	PIECES_AFTER = 3,
	MAX_PIECES = 4096,
	MAX_DEPTH = 3,
	MAX_ROOT_SIZE = 128 << 10,
	ROOT_BUDGET = 2 << 20,
	STACK_TOP = 16 << 10,
};

struct search {
	struct cw_dump *dump;
	struct cw_space *space;
	cw_ranges *ranges;
	struct cw_range stack;
	struct cw_map seen;
	CW_VECTOR(uint64_t) pieces; /* in the order in which they were reached */
	uint64_t root_budget;
};

static bool lacks_file(struct cw_space *space, struct cw_module *module)
{
	enum cw_module_status status = cw_module_status(space, module);

	return !module->is_vdso && (status == CW_MODULE_MISSING || status == CW_MODULE_MISMATCH);
}

static void follow(struct search *search, uint64_t pointer)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(search->dump, pointer);

	if (!mapping || !(mapping->access & CW_WRITE) ||
	    cw_space_module_at(search->space, pointer) || cw_range_has(search->stack, pointer))
		return;
	for (int i = -PIECES_BEFORE; i <= PIECES_AFTER && search->pieces.count < MAX_PIECES; i++) {
		uint64_t piece = (pointer / PIECE + (uint64_t)i) * PIECE;
		if (piece && cw_range_has(mapping->range, piece) &&
		    !cw_map_get(&search->seen, piece) && cw_map_put(&search->seen, piece, search) &&
		    cw_vector_push(&search->pieces, piece))
			cw_ranges_add(search->ranges, cw_range_around(piece, 0, PIECE));
	}
}

static void scan(struct search *search, struct cw_range range)
{
	size_t word = search->dump->word;
	uint64_t pointer;

	for (uint64_t i = 0; i < (range.end - range.start) / word; i++)
		if (cw_dump_read_number(search->dump, (range.start / word + i) * word, word,
					&pointer))
			follow(search, pointer);
}

/* What was relocated and then made read-only precedes the data, and describes C++'s types. */
static void keep_relocated(struct search *search, const struct cw_mapping *data,
			   const struct cw_module *module)
{
	if (data == search->dump->mappings.items || (data[-1].access & CW_WRITE))
		return;

	struct cw_range range = cw_range_overlap(data[-1].range, module->range);
	uint64_t size = CW_MIN(range.end - range.start, CW_MIN(search->root_budget, MAX_ROOT_SIZE));
	search->root_budget -= size;
	cw_ranges_add(search->ranges, cw_range_around(range.start, 0, size));
}

static void scan_data(struct search *search, const struct cw_module *module)
{
	const struct cw_dump *dump = search->dump;

	for (const struct cw_mapping *mapping = cw_dump_mapping_at(dump, module->range.start);
	     mapping && mapping < dump->mappings.items + dump->mappings.count &&
	     mapping->range.start < module->range.end;
	     mapping++) {
		uint64_t size = CW_MIN(mapping->range.end - mapping->range.start,
				       CW_MIN(search->root_budget, MAX_ROOT_SIZE));
		if (!(mapping->access & CW_WRITE))
			continue;
		search->root_budget -= size;
		cw_ranges_add(search->ranges, cw_range_around(mapping->range.start, 0, size));
		scan(search, cw_range_around(mapping->range.start, 0, size));
		keep_relocated(search, mapping, module);
	}
}

static bool stack_lacks_files(struct cw_space *space, const struct cw_stack *stack)
{
	CW_EACH (frame, stack->frames) {
		struct cw_module *module = cw_space_module_at(space, frame->pc);
		if (module && lacks_file(space, module))
			return true;
	}
	return false;
}

bool cw_add_reachable(struct cw_analysis *analysis, cw_ranges *ranges)
{
	struct search search = { analysis->dump, analysis->space, ranges,
				 .root_budget = ROOT_BUDGET };
	const struct cw_traced_thread *crashed = analysis->threads.items;
	uint64_t sp;

	if (!analysis->threads.count || !stack_lacks_files(search.space, &crashed->stack) ||
	    !cw_thread_sp(search.dump, crashed->thread, &sp))
		return true;
	search.stack = cw_stack_in_use(search.dump, sp);
	scan(&search, cw_range_around(sp, 0, STACK_TOP));
	/* Libraries lie above the program, whose data must not use up the budget first. */
	for (size_t i = search.space->modules.count; i--;)
		if (lacks_file(search.space, &search.space->modules.items[i]))
			scan_data(&search, &search.space->modules.items[i]);
	for (size_t depth = 1, next = 0; depth < MAX_DEPTH; depth++)
		for (size_t end = search.pieces.count; next < end; next++)
			scan(&search, cw_range_around(search.pieces.items[next], 0, PIECE));
	cw_map_deinit(&search.seen);
	cw_vector_deinit(&search.pieces);
	return !cw_out_of_memory();
}
