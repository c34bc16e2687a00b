/* Writing a command's triage report. */
#pragma once

#include "cli/output/output.h"
#include "report/triage.h"

/* Sorts the triage, writes it in the invocation's format and commits it; or else complains. */
bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_output *output);
