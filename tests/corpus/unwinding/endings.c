/* Crashes in the hard place that its argument names. test_unwinding.py has the true traces. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

enum {
	STACK_SIZE = 1 << 16
};

static volatile int sink, *volatile nowhere;
static void (*volatile hook)(void);
static volatile uintptr_t junk = UINTPTR_MAX / 0xff * 0x41;

APART static void fault(void)
{
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

APART static void middle(void)
{
	hook();
	sink++;
}

APART static void outer(void)
{
	middle();
	sink++;
}

APART static void litter(int depth)
{
	void (*volatile pointer)(void) = outer;

	if (depth)
		litter(depth - 1);
	sink += pointer != NULL;
}

APART static void cold_abort(void)
{
	volatile char bytes[40];

	bytes[0] = 1;
	litter(1);
	if (__builtin_expect(bytes[0], 0))
		abort();
	sink++;
}

APART static void *forever(void *argument)
{
	for (;;) {
		outer();
		sink += argument != NULL;
	}
}

APART static void second_handler(int number)
{
	(void)number;
	abort();
}

APART static void first_handler(int number)
{
	raise(number == SIGSEGV ? SIGUSR1 : SIGUSR2);
	sink++;
}

APART static void handle_on_another_stack(void)
{
	static char bytes[STACK_SIZE];
	stack_t stack = { .ss_sp = bytes, .ss_size = sizeof(bytes) };
	struct sigaction action = { .sa_handler = first_handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&stack, NULL);
	sigaction(SIGSEGV, &action, NULL);
	action.sa_handler = second_handler;
	action.sa_flags |= SA_SIGINFO; /* which on i386 makes another kind of frame */
	sigaction(SIGUSR1, &action, NULL);
}

#ifdef __GLIBC__
static int ends_in_zero; /* as the fibers of many libraries do */

APART static void fiber_entry(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	if (ends_in_zero)
		frame[1] = NULL;
	outer();
	sink++;
}

/* The stack is filled with copies of a real one, so that it holds whole chains of old frames. */
APART static void run_fiber(char *stack)
{
	static ucontext_t fiber, back;
	const char *used = __builtin_frame_address(0);

	litter(40);
	for (size_t at = 0; at < STACK_SIZE; at += 1024)
		memmove(stack + at, used - 768, 1024);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE - 4096 };
	makecontext(&fiber, fiber_entry, 0);
	swapcontext(&back, &fiber);
}
#endif

/* Like a function tracer's: it would note the return, and jump to the address that it replaced. */
APART static void tracer_trampoline(void)
{
	litter(0);
	hook();
}

APART static void traced(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[1] = (void *)tracer_trampoline;
	fault();
	sink++;
}

APART static void smashed(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[0] = frame[1] = (void *)junk;
	fault();
	sink++;
}

static void (*unmapped_function(void))(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap(page, 4096);
	return (void (*)(void))page;
}

int main(int argc, char **argv)
{
	const char *name = argv[argc - 1];
	char own_stack[STACK_SIZE];
	pthread_t thread;

	litter(500);
	hook = fault;
	if (strcmp(name, "cold") == 0)
		hook = cold_abort;
	if (strcmp(name, "dangling") == 0)
		hook = unmapped_function();
	if (strcmp(name, "tracer") == 0)
		hook = traced;
	if (strstr(name, "zeroed"))
		junk = 0;
	if (strstr(name, "smashed") || strstr(name, "zeroed"))
		hook = smashed;
	if (strcmp(name, "signals") == 0)
		handle_on_another_stack();
	if (strstr(name, "thread") && pthread_create(&thread, NULL, forever, NULL) == 0)
		pthread_join(thread, NULL);
#ifdef __GLIBC__
	static char far_stack[STACK_SIZE];
	ends_in_zero = strstr(name, "null-base") != NULL;
	if (strncmp(name, "fiber", 5) == 0)
		run_fiber(strstr(name, "own-stack") ? own_stack : far_stack);
#endif
	if (strcmp(name, "exit") == 0)
		atexit(outer);
	else
		outer();
	exit(own_stack[0] = 0);
}
