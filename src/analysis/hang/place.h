/* Where in the program a thread waits. */
#pragma once

#include "report/report.h"

/* The index of its first frame beneath any handler of the signal that ended the process. */
size_t cw_wait_origin(const struct cw_report *report, const struct cw_report_thread *thread);
/* The innermost frame from there on that is the program's own, or else that one; or NULL. */
const struct cw_frame *cw_waiting_frame(const struct cw_report *report,
					const struct cw_report_thread *thread);
