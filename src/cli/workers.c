/*
 * A worker is forked for each job: that costs little beside an analysis, and no dump can leave
 * anything behind for the next. It writes to a memory file, and a pipe tells when it has gone.
 */
#include "cli/workers.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A worker's exit status. */
enum {
	WROTE_RESULT = 0,
	WROTE_ERROR = 100, /* its output is a struct cw_error */
	WROTE_NOTHING,
};

struct worker {
	pid_t pid;
	size_t job;
	int output, lifeline;
	uint64_t deadline_ms;
};

struct running_pool {
	const struct cw_pool *pool;
	struct worker *workers;
	struct pollfd *lifelines;
	size_t busy, next_job;
	bool stopped;
};

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max = CW_MIN(limit.rlim_cur, value);
	setrlimit(resource, &limit);
}

static void confine(struct cw_worker_limits limits, pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(WROTE_NOTHING);
	/* Its own core would land among the dumps, or come back through a core_pattern handler. */
	prctl(PR_SET_DUMPABLE, 0);
	lower_limit(RLIMIT_CORE, 0);
#ifndef __SANITIZE_ADDRESS__
	/* Not the address space, which a large core's mapping would fill at no cost. */
	lower_limit(RLIMIT_DATA, limits.megabytes << 20);
#else
	(void)limits;
#endif
}

static int work(const struct cw_pool *pool, size_t job, int output)
{
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };
	FILE *out = fdopen(output, "w");

	if (out && pool->run(pool->context, job, out, &error))
		return fflush(out) == 0 && !ferror(out) ? WROTE_RESULT : WROTE_NOTHING;
	return pwrite(output, &error, sizeof(error), 0) == sizeof(error) ? WROTE_ERROR
									 : WROTE_NOTHING;
}

static void close_files(const struct worker *worker)
{
	if (worker->output >= 0)
		close(worker->output);
	if (worker->lifeline >= 0)
		close(worker->lifeline);
}

static bool start_worker(struct running_pool *running, struct cw_error *error)
{
	const struct cw_pool *pool = running->pool;
	struct worker worker = { .pid = -1, .job = running->next_job };
	pid_t parent = getpid();
	int ends[2] = { -1, -1 };

	worker.output = memfd_create("corewalk-result", MFD_CLOEXEC);
	if (worker.output >= 0 && pipe2(ends, O_CLOEXEC) == 0)
		worker.pid = fork();
	worker.lifeline = ends[0];
	if (worker.pid == 0) {
		for (size_t i = 0; i < running->busy; i++)
			close_files(&running->workers[i]);
		confine(pool->limits, parent);
		_exit(work(pool, worker.job, worker.output));
	}
	if (worker.pid < 0)
		cw_error_set_errno(error, "cannot start a worker");
	if (ends[1] >= 0)
		close(ends[1]);
	if (worker.pid < 0) {
		close_files(&worker);
		return false;
	}
	worker.deadline_ms = now_ms() + pool->limits.seconds * 1000;
	running->workers[running->busy++] = worker;
	running->next_job++;
	return true;
}

/* One that has exited keeps its own status; any other has no more time. */
static int end_worker(const struct worker *worker)
{
	int status = W_EXITCODE(WROTE_NOTHING, 0);

	kill(worker->pid, SIGKILL);
	while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

static bool read_error(int output, struct cw_worker_limits limits, struct cw_error *error)
{
	if (cw_read_at(output, error, sizeof(*error), 0) != sizeof(*error))
		return cw_fail(error, CW_SYSTEM, "the worker gave no result");
	error->message[sizeof(error->message) - 1] = '\0';
	if (error->code == CW_NO_MEMORY)
		return cw_fail(error, CW_NO_MEMORY, "the analysis needs more than %" PRIu64 " MB",
			       limits.megabytes);
	return false;
}

static bool check_status(const struct worker *worker, int status, bool late,
			 struct cw_worker_limits limits, struct cw_error *error)
{
	if (WIFSIGNALED(status) && late)
		return cw_fail(error, CW_SYSTEM, "the analysis took more than %" PRIu64 " s",
			       limits.seconds);
	if (WIFSIGNALED(status))
		return cw_fail(error, CW_SYSTEM, "the worker died of signal %d (%s)",
			       WTERMSIG(status), strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == WROTE_ERROR)
		return read_error(worker->output, limits, error);
	if (WEXITSTATUS(status) != WROTE_RESULT)
		return cw_fail(error, CW_SYSTEM, "the worker gave no result (exit status %d)",
			       WEXITSTATUS(status));
	return true;
}

static bool read_output(int output, struct cw_worker_limits limits, uint8_t **data, size_t *size,
			struct cw_error *error)
{
	struct stat status;

	if (fstat(output, &status) != 0)
		return cw_fail_errno(error, "cannot read the worker's result");
	if ((uint64_t)status.st_size >= CW_MIN(limits.megabytes << 20, SIZE_MAX))
		return cw_fail(error, CW_SYSTEM, "the worker's result is too large");
	*data = malloc((size_t)status.st_size + 1);
	if (!*data)
		return cw_fail_memory(error);
	*size = cw_read_at(output, *data, (size_t)status.st_size, 0);
	(*data)[*size] = '\0';
	return true;
}

static void finish_worker(struct running_pool *running, size_t index, bool late)
{
	const struct cw_pool *pool = running->pool;
	struct worker worker = running->workers[index];
	struct cw_error error;
	uint8_t *data = NULL;
	size_t size = 0;

	running->workers[index] = running->workers[--running->busy];
	bool succeeded = check_status(&worker, end_worker(&worker), late, pool->limits, &error) &&
			 read_output(worker.output, pool->limits, &data, &size, &error);
	close_files(&worker);
	if (!running->stopped)
		running->stopped =
			!pool->take(pool->context, worker.job, (struct cw_bytes){ data, size },
				    succeeded ? NULL : &error);
	free(data);
}

static void wait_for_workers(struct running_pool *running)
{
	uint64_t now = now_ms(), wait_ms = INT_MAX;

	for (size_t i = 0; i < running->busy; i++) {
		const struct worker *worker = &running->workers[i];
		running->lifelines[i] = (struct pollfd){ .fd = worker->lifeline };
		wait_ms = CW_MIN(wait_ms, worker->deadline_ms - CW_MIN(worker->deadline_ms, now));
	}
	poll(running->lifelines, running->busy, (int)wait_ms);
	now = now_ms();
	/* Backwards, as the last worker takes the place of one that ends. */
	for (size_t i = running->busy; i--;) {
		bool ended = running->lifelines[i].revents != 0;
		if (ended || now >= running->workers[i].deadline_ms)
			finish_worker(running, i, !ended);
	}
}

static bool run_jobs(struct running_pool *running, struct cw_error *error)
{
	const struct cw_pool *pool = running->pool;

	while (!running->stopped && (running->busy || running->next_job < pool->jobs)) {
		bool has_room = running->busy < pool->workers && running->next_job < pool->jobs;
		if (has_room && start_worker(running, error))
			continue;
		/* Short of processes or descriptors, go on with fewer workers. */
		if (!running->busy)
			return false;
		wait_for_workers(running);
	}
	while (running->busy)
		finish_worker(running, 0, false);
	return true;
}

bool cw_pool_run(const struct cw_pool *pool, struct cw_error *error)
{
	struct running_pool running = {
		.pool = pool,
		.workers = calloc(pool->workers, sizeof(struct worker)),
		.lifelines = calloc(pool->workers, sizeof(struct pollfd)),
	};
	/* Where SIGCHLD is inherited as ignored, the kernel keeps no exit status. */
	struct sigaction before, by_default = { .sa_handler = SIG_DFL };

	sigaction(SIGCHLD, &by_default, &before);
	bool done = running.workers && running.lifelines ? run_jobs(&running, error)
							 : cw_fail_memory(error);
	sigaction(SIGCHLD, &before, NULL);
	free(running.workers);
	free(running.lifelines);
	return done;
}

struct lone_job {
	cw_job_fn *run;
	void *context;
	char *output;
	size_t size;
	struct cw_error *error;
};

static bool run_lone_job(void *context, size_t job, FILE *out, struct cw_error *error)
{
	struct lone_job *lone = context;

	return lone->run(lone->context, job, out, error);
}

static bool take_lone_result(void *context, size_t job, struct cw_bytes output,
			     const struct cw_error *error)
{
	struct lone_job *lone = context;

	(void)job;
	if (error)
		return cw_fail(lone->error, error->code, "%s", error->message);
	lone->output = malloc(output.size + 1);
	if (!lone->output)
		return cw_fail_memory(lone->error);
	memcpy(lone->output, output.data, output.size + 1);
	lone->size = output.size;
	return true;
}

bool cw_run_confined(cw_job_fn *run, void *context, struct cw_worker_limits limits, char **output,
		     size_t *size, struct cw_error *error)
{
	struct lone_job lone = { .run = run, .context = context, .error = error };
	struct cw_pool pool = { .jobs = 1,
				.workers = 1,
				.limits = limits,
				.run = run_lone_job,
				.take = take_lone_result,
				.context = &lone };

	if (!cw_pool_run(&pool, error) || !lone.output)
		return false;
	*output = lone.output;
	*size = lone.size;
	return true;
}

size_t cw_cpu_count(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return (size_t)CPU_COUNT(&allowed);
	return (size_t)CW_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}
