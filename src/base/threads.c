#include "base/threads.h"

#include "base/util.h"

#include <errno.h>
#include <signal.h>

enum {
	/* The demangler recurses as deep as a name nests. Only what is touched costs memory. */
	STACK_SIZE = 8 << 20
};

bool cw_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	pthread_attr_t attributes;
	sigset_t blocked, before;

	sigfillset(&blocked);
	for (size_t i = 0; i < CW_COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);

	/* A thread starts with its creator's mask. */
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	int failure = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	pthread_attr_destroy(&attributes);
	errno = failure;
	return !failure;
}
