/* The tasks that a crash is blamed on, of which thousands may have one stack. */
#pragma once

#include "report/report.h"

struct cw_blamed_tasks {
	const struct cw_report_task **items; /* in the report's order */
	size_t count;
};

/* The first of those with each stack. */
struct cw_blamed_tasks cw_distinct_blamed_tasks(struct cw_arena *arena,
						const struct cw_report *report);
