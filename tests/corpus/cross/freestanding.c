/*
 * The chain's runtime on the bare kernel, for cores that are small enough to keep. TARGET names a
 * file in targets/, which supplies:
 *   system_call    with its number first, and five arguments
 *   _start         calls start_main
 *   new_thread     clone(flags, stack), whose child calls thread_main
 * and, where the target differs from most, RESTORER, SIGACTION_ARGUMENTS, ACTION or STACK_START.
 */
#include "chain.h"

#include <asm/signal.h>
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/sched.h>

#define STRING(text) #text
#define NUMBER(macro) STRING(macro)
/* Assembly for a function. */
#define BEGIN(name) ".text\n.balign 8\n.globl " #name "\n.type " #name ", %function\n" #name ":\n"
#define END(name) ".size " #name ", . - " #name "\n"

long new_thread(long flags, void *stack);
void restorer(void);

#include TARGET

/* What follows the first three arguments of rt_sigaction. */
#ifndef SIGACTION_ARGUMENTS
#define SIGACTION_ARGUMENTS 8, 0
#endif
/* The first words of the kernel's struct sigaction. */
#if defined(RESTORER)
#define ACTION(handler, flags) handler, (flags) | SA_RESTORER, (long)RESTORER
#elif !defined(ACTION)
#define ACTION(handler, flags) handler, flags
#endif
#ifndef STACK_START
#define STACK_START(stack) ((stack) + sizeof(stack))
#endif

FRAME void runtime_abort(void)
{
	NOTE_THIS_FRAME();
	for (;;)
		system_call(__NR_tkill, system_call(__NR_gettid, 0, 0, 0, 0, 0), SIGABRT, 0, 0, 0);
}

FRAME void runtime_sort(int *items, size_t count, compare_fn *compare)
{
	NOTE_THIS_FRAME();
	if (count > 6)
		runtime_sort(items + 1, count - 1, compare);
	for (; count > 1 && compare(items, items + 1) > 0; items++, count--) {
		int first = items[0];
		items[0] = items[1];
		items[1] = first;
	}
}

FRAME void runtime_catch_faults(bool with_siginfo)
{
	long words[] = { ACTION((long)on_signal, with_siginfo ? SA_SIGINFO : 0) };
	static volatile long action[8];

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		action[i] = words[i];
	system_call(__NR_rt_sigaction, SIGSEGV, (long)action, 0, SIGACTION_ARGUMENTS);
}

FRAME void thread_main(void)
{
	forget_frames();
	note("new_thread", NULL);
	NOTE_THIS_FRAME();
	system_call(__NR_exit_group, run_chain(), 0, 0, 0, 0);
}

FRAME void runtime_run_thread(void)
{
	static char stack[96 << 10] __attribute__((aligned(64)));

	if (new_thread(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			       CLONE_SYSVSEM,
		       STACK_START(stack)) > 0)
		system_call(__NR_ppoll, 0, 0, 0, 0, 0);
}

/* /proc gives the arguments in the same way on every target. */
FRAME void start_main(void)
{
	static char command[256];
	const char *argument = command;

	note("_start", NULL);
	NOTE_THIS_FRAME();
	long fd = system_call(__NR_openat, AT_FDCWD, (long)"/proc/self/cmdline", O_RDONLY, 0, 0);
	system_call(__NR_read, fd, (long)command, sizeof(command) - 2, 0, 0);
	while (*argument++)
		;
	system_call(__NR_exit_group, run_ending(argument), 0, 0, 0, 0);
}
