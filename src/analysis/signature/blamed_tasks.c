#include "analysis/signature/blamed_tasks.h"

#include "base/map.h"
#include "report/thin_tasks.h"

struct cw_blamed_tasks cw_distinct_blamed_tasks(struct cw_arena *arena,
						const struct cw_report *report)
{
	CW_VECTOR(const struct cw_report_task *) found = { 0 };
	struct cw_map seen = { 0 };

	CW_EACH (task, report->tasks) {
		if (!task->blamed)
			continue;

		uint64_t hash = cw_hash_pcs(&task->frames);
		if (!cw_map_get(&seen, hash) && cw_map_put(&seen, hash, task))
			(void)cw_vector_push(&found, task);
	}

	struct cw_blamed_tasks tasks = { cw_arena_copy(arena, (const void *)found.items,
						       found.count, sizeof(void *)) };
	tasks.count = tasks.items ? found.count : 0;
	cw_vector_deinit(&found);
	cw_map_deinit(&seen);
	return tasks;
}
