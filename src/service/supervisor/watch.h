/* Analyses each crash among a command's descendants as it happens, into a triage. */
#pragma once

#include "analysis/trace.h"
#include "report/triage.h"
#include "service/supervisor/supervisor.h"

struct cw_watch {
	const struct cw_trace_options *options;
	uint64_t timeout_seconds;   /* 0 for none */
	const char *keep_directory; /* for a minidump and a report of each crash; or NULL */
	bool keeps_json;            /* rather than text */
	/* Crashes are excused by a bucket of the baseline, which may be NULL, or by a pattern. */
	const struct cw_triage *baseline;
	struct {
		const char **items;
		size_t count;
	} expected;
	bool is_unmasked;
	/* A dump that could not be kept is an error, which the folded format cannot show. */
	bool lists_losses_as_stacks;
	/*
	 * Gets the reports of processes that were killed or timed out, and with `shows_crashes` the
	 * first of each bucket. Any other crash is logged in a line.
	 */
	void (*show)(const void *context, const struct cw_report *report);
	const void *context;
	bool shows_crashes;

	struct cw_triage triage;    /* the result; deinit it whatever the outcome */
	bool met_crash;             /* that was not excused */
	bool has_lost_crash;        /* for lack of memory */
	struct cw_map shown_stacks; /* of the processes that did not crash */
};

/* Returns when the command has ended. */
bool cw_watch_command(struct cw_watch *watch, char *const *command, struct cw_command_end *end,
		      struct cw_error *error);
