/* Analyses each crash among a command's descendants as it happens, into a triage. */
#pragma once

#include "analysis/trace.h"
#include "report/triage.h"

struct cw_watch {
	const struct cw_trace_options *options;
	const char *keep_directory; /* for a minidump of each crash; or NULL */
	/* Crashes are excused by a bucket of the baseline, which may be NULL, or by a pattern. */
	const struct cw_triage *baseline;
	struct {
		const char **items;
		size_t count;
	} expected;
	bool is_unmasked;
	/* A dump that could not be kept is an error, which the folded format cannot show. */
	bool lists_losses_as_stacks;
	/* Optional: gets the first report of each bucket. Any other crash is logged in a line. */
	void (*show)(const void *context, const struct cw_report *report);
	const void *context;

	struct cw_triage triage; /* the result; deinit it whatever the outcome */
	bool met_crash;          /* that was not excused */
	bool has_lost_crash;     /* for lack of memory */
};

/* Returns when the command has ended, with its wait status. */
bool cw_watch_command(struct cw_watch *watch, char *const *command, int *status,
		      struct cw_error *error);
