#include "loaders/core/plan.h"

#include "dump/process_layout.h"

#include <elf.h>

enum {
	/* A stack that lies inside a heap ends well before the mapping does. */
	MAX_STACK_BYTES = 64 << 20,
	LOCK_BYTES = 4096,
};

typedef CW_VECTOR(struct cw_hint) hint_list;

static struct cw_range in_file(const struct cw_core_segment *load)
{
	return (struct cw_range){ load->offset, load->offset + load->file_size };
}

static void add_hint(hint_list *hints, uint64_t focus, struct cw_range range, bool vital)
{
	cw_vector_push(hints, (struct cw_hint){ { focus, focus + 1 }, range, vital });
}

/* Headers, static data and an allocator's oldest and newest blocks all lie near an edge. */
static void add_edge_hints(const struct cw_core *core, const struct cw_core_segment *load,
			   hint_list *hints)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(core->dump, load->range.start);
	struct cw_range range = in_file(load);
	struct cw_range header = { range.start, range.start + 1 };

	if (mapping && mapping->path)
		add_hint(hints, range.start, header, true);
	add_hint(hints, range.start, range, false);
	add_hint(hints, range.end - 1, range, false);
}

static const struct cw_core_segment *stack_segment(const struct cw_core *core, uint64_t sp)
{
	const struct cw_core_segment *below = cw_vector_floor(&core->loads, sp);
	size_t next = below ? (size_t)(below - core->loads.items) + 1 : 0;

	if (below && below->access && sp - below->range.start < below->file_size)
		return below;
	if (next < core->loads.count &&
	    core->loads.items[next].range.start - sp < CW_STACK_OVERSHOOT)
		return &core->loads.items[next];
	return NULL;
}

static void add_stack_hint(const struct cw_core *core, uint64_t sp, hint_list *hints)
{
	const struct cw_core_segment *load = stack_segment(core, sp);

	if (!load)
		return;

	bool grows_up = core->dump->arch->stack_grows_up;
	uint64_t below = sp - CW_MIN(sp, load->range.start);
	uint64_t above = load->file_size - below;
	uint64_t focus = load->offset + below;
	struct cw_range range = {
		focus - CW_MIN(below, (uint64_t)(grows_up ? MAX_STACK_BYTES : CW_RED_ZONE)),
		focus + CW_MIN(above, (uint64_t)(grows_up ? CW_RED_ZONE : MAX_STACK_BYTES)),
	};
	add_hint(hints, focus, range, true);
}

static void keep_if_larger(struct cw_range range, struct cw_range *largest, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cw_range other = largest[i];

		if (range.end - range.start > other.end - other.start) {
			largest[i] = range;
			range = other;
		}
	}
}

/* The program's own code, and the largest segment, which is what overruns the budget. */
static struct cw_pointer_targets pointer_targets(const struct cw_core *core)
{
	struct cw_pointer_targets targets = { .word = core->dump->word,
					      .big_endian = core->dump->big_endian };
	uint64_t entry = 0, largest = 0;

	cw_dump_auxv(core->dump, AT_ENTRY, &entry);
	CW_EACH (load, core->loads) {
		const struct cw_mapping *mapping =
			cw_dump_mapping_at(core->dump, load->range.start);

		if (mapping && mapping->path && load->access & CW_WRITE)
			keep_if_larger(load->range, targets.data, CW_COUNT(targets.data));
		if (cw_range_has(load->range, entry))
			targets.code = load->range;
		if (load->file_size > largest) {
			largest = load->file_size;
			targets.heap = load->range;
		}
	}
	return targets;
}

/* An allocator's lock is known by its arena, which takes up the next few KiB. */
static void add_lock_hint(const struct cw_core *core, struct cw_range lock, hint_list *hints)
{
	uint64_t futex = lock.start + (lock.end - lock.start) / 2;
	const struct cw_core_segment *load = cw_vector_floor(&core->loads, futex);

	if (!futex || !load || futex - load->range.start >= load->file_size)
		return;

	uint64_t focus = load->offset + (futex - load->range.start);
	add_hint(
		hints, focus,
		cw_range_overlap(in_file(load), cw_range_around(focus, CW_FUTEX_REACH, LOCK_BYTES)),
		true);
}

void cw_core_plan(const struct cw_core *core)
{
	hint_list hints = { 0 };
	uint64_t sp;

	CW_EACH (load, core->loads)
		if (load->file_size)
			add_edge_hints(core, load, &hints);
	CW_EACH (thread, core->dump->threads)
		if (cw_thread_sp(core->dump, thread, &sp))
			add_stack_hint(core, sp, &hints);
	CW_EACH (thread, core->dump->threads)
		add_lock_hint(core, cw_awaited_memory(core->dump, thread), &hints);
	core->source->targets = pointer_targets(core);
	core->source->plan(core->source, hints.items, hints.count);
	cw_vector_deinit(&hints);
}
