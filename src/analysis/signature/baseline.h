/* Which crashes a baseline knows, and buckets of version 1 among those of today. */
#pragma once

#include "analysis/trace.h"
#include "report/triage.h"

/* Signs the examples of version 1 again. Their buckets keep their ids. */
bool cw_sign_old_examples(struct cw_triage *triage, const struct cw_trace_options *options,
			  struct cw_error *error);
/* The same, and moves each bucket of version 1 into today's, unless it may hold several bugs. */
bool cw_upgrade_buckets(struct cw_triage *triage, const struct cw_trace_options *options,
			struct cw_error *error);

/* The bucket that excuses the crash; NULL if there is none. */
const struct cw_bucket *cw_find_in_baseline(const struct cw_triage *baseline,
					    const struct cw_report *crash);
/* Marks the buckets that the baseline lacks, and notes those that only it has. */
bool cw_triage_compare(struct cw_triage *triage, const struct cw_triage *baseline);
