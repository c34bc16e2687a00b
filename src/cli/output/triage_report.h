/* A command's triage report, and the baseline that it is compared with. */
#pragma once

#include "cli/output/output.h"
#include "report/triage.h"

/* cw_read_baseline, which complains if it fails. */
bool cw_load_baseline(const char *path, const struct cw_trace_options *options,
		      struct cw_triage *baseline);

/* Sorts the triage, writes it in the invocation's format and commits it; or else complains. */
bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_output *output);
