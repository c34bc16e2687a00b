/*
 * The passes that complete a report once its frames are listed, in the order they run. Running out
 * of memory shows in the report's arena.
 */
#pragma once

#include "analysis/trace.h"

/*
 * If the signal only followed from a crash in another thread, makes that one the dump's first and
 * returns true: the analysis must then be repeated.
 */
bool cw_put_culprit_first(struct cw_analysis *analysis);
void cw_read_variables(struct cw_analysis *analysis, const struct cw_traced_thread *thread);
void cw_quote_source(struct cw_analysis *analysis);
/* The same for a saved report, whose modules' files it looks for. */
bool cw_quote_saved_source(struct cw_report *report, const struct cw_trace_options *options,
			   struct cw_error *error);
/* Works from the report alone, so a saved one can be signed again. Fails on a bad rule file. */
bool cw_sign(struct cw_report *report, const struct cw_trace_options *options,
	     struct cw_error *error);
