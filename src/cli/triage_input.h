/* Reading the dumps and the triage reports that a command is given. */
#pragma once

#include "analysis/trace.h"
#include "report/triage.h"

/* Adds the file's dump or bundle or, of an archive, each of them. */
bool cw_triage_file(const char *path, const struct cw_trace_options *options,
		    struct cw_triage *triage, struct cw_error *error);

/* Into an empty triage. This and the next have complained if they fail. */
bool cw_read_baseline(const char *path, struct cw_triage *baseline);

/* Joins reports. Shards must all be there, and a report that is given twice counts once. */
bool cw_merge_reports(char *const *paths, size_t count, struct cw_triage *triage);
