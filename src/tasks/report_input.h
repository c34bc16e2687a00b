/* From a saved report or a bundle to the best report that the files at hand allow. */
#pragma once

#include "analysis/trace.h"
#include "loaders/load.h"

/* On a dump, a bundle or a saved report of one crash. */
bool cw_report_on_input(struct cw_input *input, const struct cw_trace_options *options,
			struct cw_report **ret, struct cw_error *error);

/*
 * Reports on a dump, or on one of the saved `kinds`; other files fail with CW_NOT_A_DUMP. "-" is
 * standard input.
 */
bool cw_report_on_path(const char *path, unsigned kinds, const struct cw_load_options *load,
		       const struct cw_trace_options *options, struct cw_report **ret,
		       struct cw_error *error);
