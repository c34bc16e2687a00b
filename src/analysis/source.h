/* Quotes the source lines around a crash. */
#pragma once

#include "analysis/trace.h"

/* By the source maps, or else where it was built. Returns a descriptor, or -1. */
int cw_open_source(const struct cw_trace_options *options, const char *path);
void cw_quote_source(struct cw_analysis *analysis, struct cw_frame *chosen);
/* The same for a saved report, whose modules' files it looks for. */
bool cw_quote_saved_source(struct cw_report *report, const struct cw_trace_options *options,
			   struct cw_error *error);
