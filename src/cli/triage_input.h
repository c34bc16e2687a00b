/* Reading the triage reports that a command is given. A function that fails has complained. */
#pragma once

#include "report/triage.h"

/* Into an empty triage. */
bool cw_read_baseline(const char *path, struct cw_triage *baseline);

/* Joins reports. Shards must all be there, and a report that is given twice counts once. */
bool cw_merge_reports(char *const *paths, size_t count, struct cw_triage *triage);
