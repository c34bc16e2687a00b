#include "report/thin_tasks.h"

#include "base/map.h"

uint64_t cw_hash_pcs(const struct cw_backtrace *backtrace)
{
	uint64_t hash = CW_HASH_SEED;

	CW_EACH (frame, *backtrace)
		hash = cw_hash(hash, &frame->site->pc, sizeof(frame->site->pc));
	return hash;
}

void cw_thin_tasks(struct cw_report *report, size_t max_frames)
{
	struct cw_map seen = { 0 };
	size_t kept = 0, frames = 0;

	CW_EACH (task, report->tasks) {
		uint64_t hash = cw_hash_pcs(&task->frames);

		if (frames >= max_frames && cw_map_get(&seen, hash))
			continue;
		cw_map_put(&seen, hash, report);
		frames += task->frames.count;
		report->tasks.items[kept++] = *task;
	}
	if (kept < report->tasks.count)
		cw_warn(&report->warnings,
			"%zu more %ss are left out for size; each has the stack of one that is "
			"listed",
			report->tasks.count - kept, report->tasks.items[0].kind);
	report->tasks.count = kept;
	cw_map_deinit(&seen);
}
