/*
 * Dies in fail < middle < outer, beside two sleeping threads. With a number, it first fills that
 * many MiB of heap, and dies on a fiber whose stack lies in the very middle of them.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	SLEEPERS = 2,
	FIBER_STACK = 64 << 10,
};

static pthread_barrier_t started;
static int *volatile nowhere;

static void *sleeper(void *unused)
{
	pthread_barrier_wait(&started);
	pause();
	return unused;
}

static void fail(void)
{
	*nowhere = 1;
}

static void middle(void)
{
	fail();
}

static void outer(void)
{
	middle();
}

static void run_in_heap(size_t size)
{
	static char *heap;
	ucontext_t fiber;

	heap = malloc(size);
	if (!heap)
		exit(1);
	memset(heap, 'h', size);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = heap + size / 2, .ss_size = FIBER_STACK };
	makecontext(&fiber, outer, 0);
	setcontext(&fiber);
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&started, NULL, SLEEPERS + 1);
	for (int i = 0; i < SLEEPERS; i++)
		pthread_create(&thread, &small, sleeper, NULL);
	pthread_barrier_wait(&started);
	usleep(20000);
	if (argc > 1 && atoi(argv[1]))
		run_in_heap((size_t)atoi(argv[1]) << 20);
	outer();
	return 0;
}
