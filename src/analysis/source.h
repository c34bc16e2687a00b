/* Quotes the source lines around a crash. */
#pragma once

#include "analysis/trace.h"

void cw_quote_source(struct cw_analysis *analysis, struct cw_frame *chosen);
/* The same for a saved report, whose modules' files it looks for. */
bool cw_quote_saved_source(struct cw_report *report, const struct cw_trace_options *options,
			   struct cw_error *error);
