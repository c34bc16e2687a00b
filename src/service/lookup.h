/* Finds one of this machine's crashes, by default the latest. */
#pragma once

#include "service/revisit.h"

struct cw_lookup {
	const char *store;  /* NULL for the default one */
	const char *wanted; /* as for cw_store_find */
	const struct cw_trace_options *options;
	bool may_refile;  /* the options sign a crash as the hook does */
	bool is_confined; /* even for the caller's own crash, which must be a stored one */
};

/* From the store, the journal or systemd-coredump's files, whichever has the latest. */
bool cw_report_on_recorded_crash(const struct cw_lookup *lookup, struct cw_report **report,
				 struct cw_error *error);
/* Only from the store. */
bool cw_work_on_stored_crash(const struct cw_lookup *lookup, struct cw_crash_job *job,
			     struct cw_error *error);
/* Opens its core or, if that is gone, the kept dump. */
bool cw_open_recorded_core(const struct cw_lookup *lookup, struct cw_incident *incident,
			   struct cw_error *error);
