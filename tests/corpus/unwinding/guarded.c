/*
 * usage: prog HANDLER RECURSION. Three threads' stacks share one mapping, with guard pages inside
 * it, as glibc lays them out from 2.42 on. One thread overflows its stack, or wipes out its top.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	GUARD_INSTALL = 102, /* Linux 6.13 */
	NO_GUARDS = 77,
	STACK_SIZE = 1 << 20,
	PAGE = 4096,
};

static const char *handling, *recursion;
static volatile int sink, is_idle, *volatile nowhere;

/* It faults in its call. */
static void by_call(void)
{
	if (sink >= 0)
		by_call();
	sink++;
}

static void by_store(void)
{
	volatile char bytes[200];

	bytes[0] = 1;
	if (sink >= 0)
		by_store();
	sink += bytes[0];
}

static void wipe(void)
{
	volatile long buffer[2], *volatile start = buffer;

	for (int i = 0; i < 64; i++)
		start[i] = 0;
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

static void handle(int number)
{
	if (strcmp(handling, "raise") != 0)
		abort();
	signal(number, SIG_DFL);
	raise(number);
}

static void *overflow(void *argument)
{
	static char bytes[1 << 16];
	stack_t stack = { .ss_sp = bytes, .ss_size = sizeof(bytes) };

	if (strcmp(handling, "same-stack") != 0)
		sigaltstack(&stack, NULL);
	while (!is_idle)
		usleep(1000);
	(*recursion == 'c' ? by_call : *recursion == 's' ? by_store : wipe)();
	sink++;
	return argument;
}

static void *idle(void *argument)
{
	is_idle = 1;
	pause();
	return argument;
}

static pthread_t start(char *stack, void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (madvise(stack, PAGE, GUARD_INSTALL) != 0)
		exit(NO_GUARDS);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_SIZE);
	pthread_create(&thread, &attributes, function, NULL);
	return thread;
}

int main(int argc, char **argv)
{
	char *stacks = mmap(NULL, (size_t)3 * STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };

	start(stacks, idle);
	start(stacks + (size_t)2 * STACK_SIZE, idle);
	if (argc < 3)
		return 0;
	handling = argv[1];
	recursion = argv[2];
	action.sa_flags |= strcmp(handling, "siginfo") == 0 ? SA_SIGINFO : 0;
	if (strcmp(handling, "none") != 0)
		sigaction(SIGSEGV, &action, NULL);
	return pthread_join(start(stacks + STACK_SIZE, overflow), NULL);
}
