/* The chain's runtime on a real C library. */
#include "chain.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

FRAME void runtime_abort(void)
{
	NOTE_THIS_FRAME();
	note("library", NULL);
	abort();
}

FRAME void runtime_sort(int *items, size_t count, compare_fn *compare)
{
	NOTE_THIS_FRAME();
	note("library", NULL);
	qsort(items, count, sizeof(*items), compare);
}

FRAME void runtime_catch_faults(bool with_siginfo)
{
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = with_siginfo ? SA_SIGINFO : 0 };

	sigaction(SIGSEGV, &action, NULL);
}

static FRAME void *thread_main(void *argument)
{
	forget_frames();
	note("library", NULL);
	NOTE_THIS_FRAME();
	run_chain();
	return argument;
}

FRAME void runtime_run_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 18);
	if (pthread_create(&thread, &attributes, thread_main, NULL) == 0)
		pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#ifdef __GLIBC__    /* musl gets to its library by jumps alone */
#ifndef __powerpc__ /* where it jumps to the library, and leaves no frame */
	note("_start", NULL);
#endif
#endif
	note("library", NULL);
	NOTE_THIS_FRAME();
	return argc == 2 && run_ending(argv[1]);
}
