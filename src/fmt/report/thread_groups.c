#include "fmt/report/thread_groups.h"

#include "base/map.h"

#include <inttypes.h>
#include <string.h>

enum {
	MAX_TID_RUNS = 8
};

/* 0 for a thread that must be shown on its own. */
static uint64_t stack_hash(const struct cw_report_thread *thread)
{
	uint64_t hash = cw_hash(CW_HASH_SEED, &thread->stop, sizeof(thread->stop));

	CW_EACH (frame, thread->frames) {
		uint64_t fields[] = { frame->site->pc, frame->repeat_times, frame->method,
				      frame->gap };
		if (frame->details)
			return 0;
		hash = cw_hash(hash, fields, sizeof(fields));
	}
	return thread->crashed ? 0 : hash;
}

/* Each key is a group's number, with a tid in its low half. */
static const char *list_tids(struct cw_arena *arena, const uint64_t *keys, size_t count)
{
	const char *text = "";

	for (size_t first = 0, end, runs = 0; first < count && text; first = end, runs++) {
		if (runs == MAX_TID_RUNS) {
			text = cw_arena_printf(arena, "%s, ...", text);
			break;
		}
		for (end = first + 1; end < count && keys[end] == keys[end - 1] + 1;)
			end++;
		text = cw_arena_printf(arena, "%s%s%" PRIu32, text, runs ? ", " : "",
				       (uint32_t)keys[first]);
		if (text && end - first > 1)
			text = cw_arena_printf(arena, "%s-%" PRIu32, text, (uint32_t)keys[end - 1]);
	}
	return text ? text : "";
}

struct cw_thread_groups cw_group_threads(struct cw_arena *arena, const struct cw_report *report)
{
	struct cw_thread_groups groups = {
		CW_NEW(arena, struct cw_thread_group, report->threads.count), 0
	};
	uint64_t *keys = CW_NEW(arena, uint64_t, report->threads.count);
	struct cw_map by_stack = { 0 };

	if (!groups.items || !keys)
		return groups;
	CW_EACH (thread, report->threads) {
		uint64_t hash = stack_hash(thread);
		struct cw_thread_group *group = hash ? cw_map_get(&by_stack, hash) : NULL;
		if (!group) {
			group = &groups.items[groups.count++];
			*group = (struct cw_thread_group){ .thread = thread, .name = thread->name };
			arena->failed |= !cw_map_put(&by_stack, hash, group);
		}
		if (group->name && (!thread->name || strcmp(thread->name, group->name) != 0))
			group->name = NULL;
		group->size++;
		keys[thread - report->threads.items] =
			(uint64_t)(group - groups.items) << 32 | thread->tid;
	}
	cw_map_deinit(&by_stack);

	qsort(keys, report->threads.count, sizeof(*keys), cw_compare_keys);
	CW_EACH (group, groups) {
		group->tids = list_tids(arena, keys, group->size);
		keys += group->size;
	}
	return groups;
}
