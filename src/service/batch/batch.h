/* Triages many files, each in a worker. */
#pragma once

#include "analysis/trace.h"
#include "service/batch/dump_paths.h"
#include "service/workers.h"

struct cw_batch {
	struct cw_dump_paths paths; /* its triage gets the results */
	const struct cw_trace_options *options;
	size_t workers; /* at a time */
	struct cw_worker_limits limits;
	struct cw_progress progress;
	/* Told of each file that the user named and that is no dump, with its count from 1. */
	void (*pass_over)(size_t count, const char *path, const char *reason);
	size_t finished, passed_over;
};

/* A file that cannot be analysed becomes one of the triage's errors. */
bool cw_batch_run(struct cw_batch *batch, struct cw_error *error);
