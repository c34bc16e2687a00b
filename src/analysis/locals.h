#pragma once

#include "analysis/trace.h"

enum {
	CW_MAX_FRAMES_WITH_VARIABLES = 1024 /* of each thread */
};

/* Adds the arguments and local variables to the listed frames, or to one of the first thread's. */
void cw_read_variables(struct cw_analysis *analysis, const struct cw_frame *chosen);
/* Interpreted frames got their variables when they were listed. `chosen` may be NULL. */
void cw_drop_other_variables(struct cw_report *report, const struct cw_frame *chosen);
