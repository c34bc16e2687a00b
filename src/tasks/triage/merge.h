/* Reads saved triage reports: a baseline, or the shards of one run. Messages leave out the path. */
#pragma once

#include "analysis/trace.h"
#include "base/error.h"
#include "base/map.h"
#include "report/triage.h"

/* Into an empty triage. */
bool cw_read_baseline(const char *path, const struct cw_trace_options *options,
		      struct cw_triage *baseline, struct cw_error *error);

/* Set `triage` in a zeroed one. */
struct cw_merge {
	struct cw_triage *triage;
	struct cw_map by_digest, by_shard; /* the paths of the reports so far */
	unsigned shard_count;
};

/* A report that is given twice counts once. `path` is borrowed. */
bool cw_merge_add(struct cw_merge *merge, const char *path, struct cw_error *error);
/* Fails if a shard is missing. */
bool cw_merge_check(const struct cw_merge *merge, struct cw_error *error);
void cw_merge_deinit(struct cw_merge *merge);
