/* The words for a frame's parts, which every format for people shares. All are printable. */
#pragma once

#include "base/arena.h"
#include "report/report.h"

/* "?" if it has no name. */
const char *cw_site_function(struct cw_arena *arena, const struct cw_site *site);
/* The mark of a frame in code that several functions share. */
const char *cw_ambiguity_phrase(struct cw_arena *arena, struct cw_names twins);
/* "store.c:8", or "". */
const char *cw_site_source(struct cw_arena *arena, const struct cw_site *site);
/* "by code analysis"; NULL where a table vouches for the frame. */
const char *cw_method_phrase(enum cw_method method);
/* Why the trace ends early; NULL if it is whole. */
const char *cw_stop_phrase(enum cw_stop stop);
/* What follows the name of a process whose report has no signal. */
const char *cw_no_crash_phrase(const struct cw_report *report);
