#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if a sanitizer reported it. */
bool cw_explain_sanitizer(struct cw_evidence *evidence);
/* Tells whether the report is of a memory error. */
void cw_sanitizer_details(const struct cw_crash *crash, struct cw_arena *arena,
			  struct cw_crash_details *details);
/* Whether the exit follows such a report. */
bool cw_is_sanitizers_exit(struct cw_evidence *evidence);
