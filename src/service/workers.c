/*
 * A worker takes job numbers over a socket, leaves each result in a memory file and answers with
 * one byte. It serves many jobs, as a new process would cost about as much as an analysis.
 */
#include "service/workers.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	JOBS_PER_WORKER = 500 /* bounds whatever the libraries leak on bad input */
};

enum answer {
	NO_ANSWER,
	WROTE_RESULT,
	WROTE_ERROR, /* the output is a struct cw_error */
};

struct worker {
	pid_t pid;
	int output, channel;
	size_t job, jobs_done;
	uint64_t deadline_ms;
};

struct running_pool {
	const struct cw_pool *pool;
	struct worker *workers;
	struct pollfd *channels;
	size_t busy, next_job;
	bool stopped;
};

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
		_exit(EXIT_FAILURE);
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

static enum answer do_job(const struct cw_pool *pool, size_t job, FILE *out)
{
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };

	cw_clear_out_of_memory();
	rewind(out);

	bool done = pool->run(pool->context, job, out, &error) && cw_check_memory(&error);
	if (!done) {
		rewind(out);
		fwrite(&error, sizeof(error), 1, out);
	}
	if (fflush(out) != 0 || ferror(out) || ftruncate(fileno(out), ftello(out)) != 0)
		return NO_ANSWER;
	return done ? WROTE_RESULT : WROTE_ERROR;
}

__attribute__((noreturn)) static void serve(const struct cw_pool *pool, size_t job, int output,
					    int channel)
{
	FILE *out = fdopen(output, "w");

	while (out) {
		uint8_t answer = do_job(pool, job, out);
		if (write(channel, &answer, 1) != 1 ||
		    read(channel, &job, sizeof(job)) != sizeof(job))
			break;
	}
	_exit(EXIT_FAILURE);
}

static void close_files(const struct worker *worker)
{
	if (worker->output >= 0)
		close(worker->output);
	if (worker->channel >= 0)
		close(worker->channel);
}

static uint64_t deadline(const struct cw_pool *pool)
{
	return cw_milliseconds() + pool->limits.seconds * 1000;
}

static bool start_worker(struct running_pool *running, size_t job, struct cw_error *error)
{
	const struct cw_pool *pool = running->pool;
	struct worker worker = { .pid = -1, .job = job, .deadline_ms = deadline(pool) };
	pid_t parent = getpid();
	int ends[2] = { -1, -1 };

	worker.output = memfd_create("corewalk-result", MFD_CLOEXEC);
	if (worker.output >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		worker.pid = fork();
	worker.channel = ends[0];
	if (worker.pid == 0) {
		for (size_t i = 0; i < running->busy; i++)
			close_files(&running->workers[i]);
		close(worker.channel);
		confine(pool->limits, parent);
		serve(pool, job, worker.output, ends[1]);
	}
	if (worker.pid < 0)
		cw_error_set_errno(error, "cannot start a worker");
	if (ends[1] >= 0)
		close(ends[1]);
	if (worker.pid < 0) {
		close_files(&worker);
		return false;
	}
	running->workers[running->busy++] = worker;
	return true;
}

/* Returns its wait status; one that has already died keeps its own. The last takes its place. */
static int end_worker(struct running_pool *running, struct worker *worker)
{
	int status = 0;

	kill(worker->pid, SIGKILL);
	while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	close_files(worker);
	*worker = running->workers[--running->busy];
	return status;
}

static void hand_over(struct running_pool *running, size_t job, struct cw_bytes output,
		      const struct cw_error *error)
{
	if (!running->stopped)
		running->stopped = !running->pool->take(running->pool->context, job, output, error);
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

static bool read_output(int output, struct cw_worker_limits limits, uint8_t **data, size_t *size,
			struct cw_error *error)
{
	struct stat status;

	if (fstat(output, &status) != 0)
		return cw_fail_errno(error, "cannot read the worker's result");
	if ((uint64_t)status.st_size >= CW_MIN(limits.megabytes << 20, SIZE_MAX))
		return cw_fail(error, CW_SYSTEM, "the worker's result is too large");
	/* A result that is too large fails its own job, and leaves the others whole. */
	*data = malloc((size_t)status.st_size + 1);
	if (!*data)
		return cw_fail(error, CW_NO_MEMORY, "out of memory");
	*size = cw_read_at(output, *data, (size_t)status.st_size, 0);
	(*data)[*size] = '\0';
	return true;
}

/* A worker may suffer from an earlier job, so only a fresh one's failure is held against a job. */
static void blame(struct running_pool *running, const struct worker *ended,
		  const struct cw_error *error)
{
	if (!ended->jobs_done || !start_worker(running, ended->job, NULL))
		hand_over(running, ended->job, (struct cw_bytes){ 0 }, error);
}

static void on_death(struct running_pool *running, struct worker *worker)
{
	struct worker ended = *worker;
	int status = end_worker(running, worker);
	struct cw_error error = { CW_SYSTEM, "the worker gave no result" };

	if (WIFSIGNALED(status))
		cw_error_set(&error, CW_SYSTEM, "the worker died of signal %d (%s)",
			     WTERMSIG(status), strsignal(WTERMSIG(status)));
	blame(running, &ended, &error);
}

static void on_timeout(struct running_pool *running, struct worker *worker)
{
	struct cw_error error;

	cw_error_set(&error, CW_SYSTEM, "the analysis took more than %" PRIu64 " s",
		     running->pool->limits.seconds);
	hand_over(running, worker->job, (struct cw_bytes){ 0 }, &error);
	end_worker(running, worker);
}

static void give_next_job(struct running_pool *running, struct worker *worker)
{
	size_t job = running->next_job;

	if (job == running->pool->jobs || ++worker->jobs_done == JOBS_PER_WORKER ||
	    send(worker->channel, &job, sizeof(job), MSG_NOSIGNAL) != sizeof(job)) {
		end_worker(running, worker);
		return;
	}
	worker->job = running->next_job++;
	worker->deadline_ms = deadline(running->pool);
}

static void on_answer(struct running_pool *running, struct worker *worker, enum answer answer)
{
	struct cw_worker_limits limits = running->pool->limits;
	struct worker before = *worker;
	struct cw_error error = { CW_SYSTEM, "the worker could not write its result" };
	uint8_t *data = NULL;
	size_t size = 0;
	bool succeeded =
		answer == WROTE_RESULT && read_output(worker->output, limits, &data, &size, &error);

	if (answer == WROTE_ERROR)
		read_error(worker->output, limits, &error);
	if (error.code == CW_NO_MEMORY) {
		end_worker(running, worker);
		blame(running, &before, &error);
		return;
	}
	give_next_job(running, worker);
	hand_over(running, before.job, (struct cw_bytes){ data, size }, succeeded ? NULL : &error);
	free(data);
}

static void wait_for_workers(struct running_pool *running)
{
	uint64_t now = cw_milliseconds(), wait_ms = INT_MAX;

	for (size_t i = 0; i < running->busy; i++) {
		const struct worker *worker = &running->workers[i];
		running->channels[i] = (struct pollfd){ .fd = worker->channel, .events = POLLIN };
		wait_ms = CW_MIN(wait_ms, worker->deadline_ms - CW_MIN(worker->deadline_ms, now));
	}
	poll(running->channels, running->busy, (int)wait_ms);
	now = cw_milliseconds();
	/* Backwards, as the last worker takes the place of one that ends. */
	for (size_t i = running->busy; i--;) {
		struct worker *worker = &running->workers[i];
		uint8_t answer;
		if (!running->channels[i].revents) {
			if (now >= worker->deadline_ms)
				on_timeout(running, worker);
		} else if (read(worker->channel, &answer, 1) == 1) {
			on_answer(running, worker, answer);
		} else {
			on_death(running, worker);
		}
	}
}

static bool run_jobs(struct running_pool *running, struct cw_error *error)
{
	const struct cw_pool *pool = running->pool;

	while (!running->stopped && (running->busy || running->next_job < pool->jobs)) {
		bool has_room = running->busy < pool->workers && running->next_job < pool->jobs;
		if (has_room && start_worker(running, running->next_job, error))
			running->next_job++;
		else if (running->busy) /* short of processes or descriptors, go on with fewer */
			wait_for_workers(running);
		else
			return false;
	}
	while (running->busy)
		end_worker(running, running->workers);
	return true;
}

bool cw_pool_run(const struct cw_pool *pool, struct cw_error *error)
{
	struct running_pool running = {
		.pool = pool,
		.workers = cw_alloc(pool->workers, sizeof(struct worker)),
		.channels = cw_alloc(pool->workers, sizeof(struct pollfd)),
	};
	/* Where SIGCHLD is inherited as ignored, the kernel keeps no exit status. */
	struct sigaction before, by_default = { .sa_handler = SIG_DFL };

	sigaction(SIGCHLD, &by_default, &before);
	bool done = running.workers && running.channels ? run_jobs(&running, error)
							: cw_fail_memory(error);
	sigaction(SIGCHLD, &before, NULL);
	free(running.workers);
	free(running.channels);
	return done;
}

struct lone_job {
	cw_lone_job_fn *run;
	void *context;
	char *output;
	size_t size;
	struct cw_error *error;
};

static bool run_lone_job(void *context, size_t job, FILE *out, struct cw_error *error)
{
	struct lone_job *lone = context;

	(void)job;
	return lone->run(lone->context, out, error);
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
		return cw_fail(lone->error, CW_NO_MEMORY, "out of memory");
	memcpy(lone->output, output.data, output.size + 1);
	lone->size = output.size;
	return true;
}

bool cw_run_confined(cw_lone_job_fn *run, void *context, struct cw_worker_limits limits,
		     char **output, size_t *size, struct cw_error *error)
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
