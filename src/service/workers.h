/*
 * Jobs that read hostile input run in processes of their own, with limits on time and memory, so
 * that one which crashes or stalls costs only its own result.
 */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <stdio.h>

struct cw_worker_limits {
	uint64_t seconds;
	uint64_t megabytes; /* of heap; the output has the same bound */
};

#define CW_DEFAULT_WORKER_LIMITS ((struct cw_worker_limits){ .seconds = 300, .megabytes = 4096 })

/*
 * Runs in a forked process, which ends without flushing any other stream. It writes its result to
 * `out`, or fails with an error. A pool's worker goes on to other jobs; one that has only this job
 * may be confined further.
 */
typedef bool cw_worker_fn(void *context, size_t job, FILE *out, struct cw_error *error);

/*
 * Runs in the caller's process as each job ends, in no set order. `error` is NULL if the job
 * succeeded; otherwise it is the job's, or says what became of the worker. The output ends with a
 * NUL that `size` does not count, and lasts until this returns. False stops the pool.
 */
typedef bool cw_result_fn(void *context, size_t job, struct cw_bytes output,
			  const struct cw_error *error);

struct cw_pool {
	size_t jobs;    /* numbered from 0 */
	size_t workers; /* at a time */
	struct cw_worker_limits limits;
	cw_worker_fn *run;
	cw_result_fn *take;
	void *context;
};

/* Fails if no worker can be started. When `take` stops it, it returns true. */
bool cw_pool_run(const struct cw_pool *pool, struct cw_error *error);

typedef bool cw_lone_job_fn(void *context, FILE *out, struct cw_error *error);

/* One job, as above. On success `*output` is its result, with a NUL added; free it. */
bool cw_run_confined(cw_lone_job_fn *run, void *context, struct cw_worker_limits limits,
		     char **output, size_t *size, struct cw_error *error);
