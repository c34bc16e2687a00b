/* The triage reports that commands read and write. Those that fail have complained. */
#pragma once

#include "base/file.h"
#include "cli/command.h"
#include "report/triage.h"

/* Into an empty triage. */
bool cw_read_baseline(const char *path, struct cw_triage *baseline);

/* Joins reports. Shards must all be there, and a report that is given twice counts once. */
bool cw_merge_reports(char *const *paths, size_t count, struct cw_triage *triage);

/* Opens the file before the work, to fail early; it may replace only text. NULL is no file. */
bool cw_open_output(struct cw_new_file *file, const char *path);
/* Sorts the triage and writes it in the invocation's format, to the file or standard output. */
bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_new_file *file);
