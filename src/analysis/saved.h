/* From a saved report or a bundle to the best report that the files at hand allow. */
#pragma once

#include "analysis/trace.h"
#include "loaders/saved.h"

/*
 * Reports on a dump, or on one of the saved `kinds`; other files fail with CW_NOT_A_DUMP. "-" is
 * standard input.
 */
bool cw_report_on_path(const char *path, unsigned kinds, const struct cw_load_options *load,
		       const struct cw_trace_options *options, struct cw_report **ret,
		       struct cw_error *error);
