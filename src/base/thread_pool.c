#include "base/thread_pool.h"

#include "base/memory.h"
#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>

struct queue {
	cw_job_fn *run;
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_bool is_out_of_memory;
};

struct worker {
	struct queue *queue;
	unsigned number;
	pthread_t thread;
};

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct queue *queue = worker->queue;

	for (size_t job; (job = queue->next++) < queue->count;)
		queue->run(queue->context, job, worker->number);
	if (cw_out_of_memory())
		queue->is_out_of_memory = true;
	return NULL;
}

static size_t usable_cores(void)
{
	cpu_set_t cores;

	/* It fails where there are more cores than the set can hold. */
	if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return CW_MAX_WORKERS;
	return (size_t)CW_MIN(CPU_COUNT(&cores), CW_MAX_WORKERS);
}

void cw_run_jobs(cw_job_fn *run, void *context, size_t count)
{
	struct queue queue = { run, context, count };
	struct worker workers[CW_MAX_WORKERS] = { { &queue } };
	size_t wanted = count > 1 ? usable_cores() : 1;
	unsigned started = 1;

	for (; started < CW_MIN(wanted, count); started++) {
		workers[started] = (struct worker){ &queue, started };
		if (!cw_start_thread(&workers[started].thread, work, &workers[started]))
			break;
	}
	work(&workers[0]);
	for (unsigned i = 1; i < started; i++)
		pthread_join(workers[i].thread, NULL);
	if (queue.is_out_of_memory)
		cw_note_out_of_memory();
}
