/*
 * Finds one of this machine's crashes, by default the latest. `store` is NULL for the default one,
 * and `wanted` is as for cw_store_find.
 */
#pragma once

#include "analysis/trace.h"
#include "loaders/load.h"

/* From the store, the journal or systemd-coredump's files, whichever has the latest. */
bool cw_report_on_recorded_crash(const char *store, const char *wanted,
				 const struct cw_trace_options *options, struct cw_report **report,
				 struct cw_error *error);
/* The stored report, and the dump if one is kept, of a crash of the caller's own. */
bool cw_open_stored_crash(const char *store, const char *wanted, const struct cw_load_options *load,
			  struct cw_input *ret, struct cw_error *error);
