/* A thread waits for at most one other, so following the holders finds every cycle. */
#include "analysis/hang/verdict.h"

#include "base/map.h"

struct node {
	const struct cw_report_thread *thread;
	struct node *holder;       /* NULL unless the thread waits for it for ever */
	const struct node *origin; /* of the walk that first got here */
	bool is_in_cycle;
};

static struct node *link_threads(const struct cw_report *report, struct cw_arena *arena)
{
	struct node *nodes = CW_NEW(arena, struct node, report->threads.count);
	struct cw_map by_tid = { 0 };

	for (size_t i = 0; nodes && i < report->threads.count; i++) {
		nodes[i].thread = &report->threads.items[i];
		cw_map_put(&by_tid, nodes[i].thread->tid, &nodes[i]);
	}
	for (size_t i = 0; nodes && i < report->threads.count; i++) {
		const struct cw_wait *wait = &nodes[i].thread->waits;

		if (wait->holder && !wait->can_time_out)
			nodes[i].holder = cw_map_get(&by_tid, wait->holder);
	}
	cw_map_deinit(&by_tid);
	return nodes;
}

/* A member of the cycle that the walk from `origin` is the first to reach; or NULL. */
static struct node *walk_from(struct node *origin)
{
	struct node *node = origin;

	for (; node && !node->origin; node = node->holder)
		node->origin = origin;
	return node && node->origin == origin && !node->is_in_cycle ? node : NULL;
}

/* It begins at its lowest tid, so that it reads the same whichever thread took the signal. */
static void list_cycle(struct cw_hang *hang, struct node *member)
{
	struct node *node = member;

	for (struct node *other = member->holder; other != member; other = other->holder)
		if (other->thread->tid < node->thread->tid)
			node = other;
	for (; !node->is_in_cycle; node = node->holder) {
		node->is_in_cycle = true;
		hang->cycle.items[hang->cycle.count++] = node->thread->tid;
	}
}

static const char *summarize_cycles(struct cw_report *report, size_t cycles)
{
	size_t threads = report->hang.cycle.count;

	if (cycles > 1)
		return cw_arena_printf(&report->arena, "%zu threads wait in %zu separate cycles",
				       threads, cycles);
	return threads == 1 ? "a thread waits for itself"
			    : cw_arena_printf(&report->arena, "%zu threads wait for each other",
					      threads);
}

static bool find_deadlock(struct cw_report *report)
{
	CW_SCOPED_ARENA(scratch);
	struct node *nodes = link_threads(report, &scratch);
	struct cw_hang *hang = &report->hang;
	size_t cycles = 0;

	for (size_t i = 0; nodes && i < report->threads.count; i++) {
		struct node *member = walk_from(&nodes[i]);

		if (member && !cycles)
			hang->cycle.items = CW_NEW(&report->arena, uint32_t, report->threads.count);
		if (member && hang->cycle.items) {
			list_cycle(hang, member);
			cycles++;
		}
	}
	if (cycles) {
		hang->kind = "deadlock";
		hang->summary = summarize_cycles(report, cycles);
	}
	return cycles;
}

static void find_abandoned_lock(struct cw_report *report)
{
	size_t count = 0;

	CW_EACH (thread, report->threads)
		count += thread->waits.is_abandoned;
	if (!count)
		return;
	report->hang.kind = "abandoned-lock";
	report->hang.summary =
		count == 1 ? "a thread waits for a lock whose holder is gone"
			   : cw_arena_printf(&report->arena,
					     "%zu threads wait for a lock whose holder is gone",
					     count);
}

void cw_find_hang(struct cw_report *report)
{
	/* A wait that gives up is no hang, whatever became of the holder. */
	CW_EACH (thread, report->threads)
		thread->waits.is_abandoned &= !thread->waits.can_time_out;
	if (!find_deadlock(report))
		find_abandoned_lock(report);
}
