/* Threads with the same stack, so that it is shown once. */
#pragma once

#include "report/report.h"

struct cw_thread_group {
	const struct cw_report_thread *thread; /* the first */
	size_t size;
	const char *tids; /* "1235-1297, 1300" */
	const char *name; /* NULL unless they all have the same */
};

struct cw_thread_groups {
	struct cw_thread_group *items; /* in the report's order */
	size_t count;
};

/* Running out of memory shows in the arena. */
struct cw_thread_groups cw_group_threads(struct cw_arena *arena, const struct cw_report *report);
