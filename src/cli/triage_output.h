/* Writing a command's triage report. A function that fails has complained. */
#pragma once

#include "base/file.h"
#include "cli/command.h"
#include "report/triage.h"

/* Opens the file before the work, to fail early; it may replace only text. NULL is no file. */
bool cw_open_output(struct cw_new_file *file, const char *path);
/* Sorts the triage and writes it in the invocation's format, to the file or standard output. */
bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_new_file *file);
