/* Stored crashes, looked at again with the files that are at hand now. */
#pragma once

#include "analysis/trace.h"
#include "loaders/load.h"
#include "service/store/store.h"

#include <stdio.h>

struct cw_revisit {
	const struct cw_stored_crash *crash;
	const struct cw_trace_options *options;
	const char *store; /* where a better report replaces the stored one; or NULL */
	bool is_confined;  /* even for the caller's own crash */
};

bool cw_revisit_crash(const struct cw_revisit *revisit, struct cw_report **ret,
		      struct cw_error *error);

/* Runs in a worker, on a report and perhaps a dump; see cw_lone_job_fn. */
typedef bool cw_crash_job_fn(void *context, struct cw_input *crash,
			     const struct cw_trace_options *options, FILE *out,
			     struct cw_error *error);

struct cw_crash_job {
	cw_crash_job_fn *run;
	void *context;
	char *output; /* its result; free it */
	size_t size;
};

/* The job of another user's crash is confined, and has that user's rights. */
bool cw_work_on_crash(const struct cw_revisit *revisit, struct cw_crash_job *job,
		      struct cw_error *error);
/* The owner, with the group of its account. */
struct cw_owner cw_owner_with_group(const struct cw_owner *owner);
