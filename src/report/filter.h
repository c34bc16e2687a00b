/* Cuts a whole report down to the threads and frames that were asked for. */
#pragma once

#include "base/error.h"
#include "report/report.h"

/* A zeroed filter keeps everything. One that picks a thread drops all but blamed tasks. */
struct cw_report_filter {
	size_t max_frames; /* of each backtrace; 0: no limit */
	uint32_t thread;   /* only this one, unless 0 */
	bool crashed_only; /* only the first */
};

bool cw_filter_picks_thread(const struct cw_report_filter *filter);
/* `is_first` is about the report's order, in which the crashed thread leads. */
bool cw_filter_keeps(const struct cw_report_filter *filter, uint32_t tid, bool is_first);
/* Fails if the report lacks the thread that was asked for. */
bool cw_filter_report(struct cw_report *report, const struct cw_report_filter *filter,
		      struct cw_error *error);
/* The first thread's frame that text gives this number. */
bool cw_find_numbered_frame(const struct cw_report *report, uint64_t number, struct cw_frame **ret,
			    struct cw_error *error);
/* Keeps the innermost frames. A folded cycle that the cut divides is no longer marked as one. */
void cw_cut_backtrace(struct cw_backtrace *backtrace, size_t limit);
