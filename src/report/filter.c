#include "report/filter.h"

#include <inttypes.h>

bool cw_filter_picks_thread(const struct cw_report_filter *filter)
{
	return filter->thread || filter->crashed_only;
}

static void keep_blamed_tasks(struct cw_report *report)
{
	size_t kept = 0;

	CW_EACH (task, report->tasks)
		if (task->blamed)
			report->tasks.items[kept++] = *task;
	report->tasks.count = kept;
}

bool cw_filter_keeps(const struct cw_report_filter *filter, uint32_t tid, bool is_first)
{
	return filter->thread ? tid == filter->thread : is_first || !filter->crashed_only;
}

void cw_cut_backtrace(struct cw_backtrace *backtrace, size_t limit)
{
	if (backtrace->count <= limit)
		return;
	backtrace->count = limit;
	backtrace->stop = CW_STOP_LIMIT;
	for (size_t i = 0; i < limit; i++) {
		struct cw_frame *frame = &backtrace->items[i];
		if (frame->repeat_frames > limit - i)
			frame->repeat_frames = frame->repeat_times = 0;
	}
}

bool cw_filter_report(struct cw_report *report, const struct cw_report_filter *filter,
		      struct cw_error *error)
{
	size_t kept = 0, limit = filter->max_frames ? filter->max_frames : SIZE_MAX;

	CW_EACH (thread, report->threads)
		if (cw_filter_keeps(filter, thread->tid,
				    thread == report->threads.items ||
					    cw_hang_blames(&report->hang, thread)))
			report->threads.items[kept++] = *thread;
	report->threads.count = kept;
	if (cw_filter_picks_thread(filter))
		keep_blamed_tasks(report);

	CW_EACH_BACKTRACE (backtrace, report)
		cw_cut_backtrace(backtrace, limit);
	if (report->crash.origin_frame >= limit)
		report->crash.origin_frame = 0;
	return kept || !filter->thread ||
	       cw_fail(error, CW_USAGE, "there is no thread %" PRIu32, filter->thread);
}

bool cw_find_numbered_frame(const struct cw_report *report, uint64_t number, struct cw_frame **ret,
			    struct cw_error *error)
{
	const struct cw_backtrace *backtrace = cw_report_backtrace(report, 0);
	const struct cw_frame *cycle = NULL;
	uint64_t next = 0;

	for (size_t i = 0; backtrace && i < backtrace->count && next <= number; i++, next++) {
		struct cw_frame *frame = &backtrace->items[i];

		*ret = frame;
		if (next == number)
			return true;
		if (frame->repeat_times)
			cycle = frame;
		if (cycle && (size_t)(frame - cycle) + 1 == cycle->repeat_frames)
			next += (uint64_t)cycle->repeat_frames * (cycle->repeat_times - 1);
	}
	if (next > number)
		return cw_fail(error, CW_USAGE,
			       "frame %" PRIu64 " is folded away; --max-frames 0 lists it", number);
	return cw_fail(error, CW_USAGE, "there is no frame %" PRIu64 ": the thread has %" PRIu64,
		       number, next);
}
