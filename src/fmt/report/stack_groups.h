/* Threads, or tasks, whose backtraces read the same, so that each is shown once. */
#pragma once

#include "report/report.h"

struct cw_stack_group {
	const struct cw_backtrace *backtrace; /* of the first */
	size_t size;
	const char *noun;     /* "Thread", or a task's kind: "Goroutines" */
	const char *ids;      /* "1235-1297, 1300" */
	const char *name;     /* NULL unless they all have the same */
	const char *blame;    /* "crashed" or "deadlocked"; else NULL */
	const char *state;    /* of tasks; or NULL */
	const char *activity; /* of threads; or NULL */
};

struct cw_stack_groups {
	struct cw_stack_group *items; /* in the report's order */
	size_t count;
};

/* The strings are not yet printable. */
struct cw_stack_groups cw_group_stacks(struct cw_arena *arena, const struct cw_report *report);
