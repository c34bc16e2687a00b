/*
 * Single-steps itself through code that is hard to unwind, and leaves a core in the folder
 * step-N for each instruction of its own and for a sample of the C library's. Beside each
 * core, libgcc's unwinder writes the true pcs.
 */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define APART __attribute__((noinline))
#ifdef __i386__
#define REG_PC REG_EIP
#else
#define REG_PC REG_RIP
#endif

enum {
	TRAP_FLAG = 0x100,
	LIBRARY_STRIDE = 61
};

extern const char __executable_start[], etext[];
static volatile int sink, stepping = 1;
static unsigned char seen[1 << 16];

static int is_worth_a_core(uintptr_t pc)
{
	static unsigned library_steps;

	if (pc < (uintptr_t)__executable_start || pc >= (uintptr_t)etext)
		return library_steps++ % LIBRARY_STRIDE == 0;
	return seen[pc % sizeof(seen)]++ == 0;
}

static _Unwind_Reason_Code write_pc(struct _Unwind_Context *context, void *file)
{
	if (_Unwind_GetIP(context))
		fprintf(file, "%lx\n", (unsigned long)_Unwind_GetIP(context));
	return _URC_NO_REASON;
}

APART static void dump_with_truth(void)
{
	FILE *file = fopen("truth", "w");

	_Unwind_Backtrace(write_pc, file);
	fclose(file);
	abort();
}

static void on_step(int number, siginfo_t *info, void *context)
{
	static int cores;
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	char folder[32];

	(void)number, (void)info;
	regs[REG_EFL] = stepping ? regs[REG_EFL] | TRAP_FLAG : regs[REG_EFL] & ~TRAP_FLAG;
	if (!is_worth_a_core((uintptr_t)regs[REG_PC]))
		return;
	snprintf(folder, sizeof(folder), "step-%d", cores++);
	if (fork() == 0 && mkdir(folder, 0700) == 0 && chdir(folder) == 0)
		dump_with_truth();
	wait(NULL);
}

struct triple {
	int a, b, c;
};

/* On i386 the callee pops the pointer to its result. */
APART static struct triple make_triple(int n)
{
	return (struct triple){ n, sink, n + sink };
}

static struct triple (*volatile triple_maker)(int) = make_triple;

APART static int touch(volatile char *bytes)
{
	return bytes[0] = 1;
}

APART static int huge_frame(void)
{
	char bytes[70000];

	return touch(bytes) + 1;
}

APART static int realigned(int n)
{
	__attribute__((aligned(64))) char bytes[64];
	char *more = alloca((size_t)n + 8);

	return touch(bytes) + touch(more);
}

APART static int tail_call(int n)
{
	return realigned(n + triple_maker(n).b + make_triple(n).b);
}

APART static int by_switch(int n)
{
	switch (n) {
	case 0:
		return huge_frame() + 1;
	case 1:
		return tail_call(n);
	case 2:
		return sink * 7;
	case 3:
		return (int)getppid() & 1; /* through a stub that is not yet bound */
	case 4:
		return sink - 3;
	case 5:
		return sink ^ 9;
	default:
		return 0;
	}
}

APART static int by_computed_goto(const unsigned char *program)
{
	static void *const labels[] = { &&add, &&call, &&end };
	int total = 0, calls = 0;

	goto *labels[*program++];
add:
	total += sink;
	goto *labels[*program++];
call:
	total += by_switch(calls++);
	goto *labels[*program++];
end:
	return total;
}

static int compare(const void *a, const void *b)
{
	static const unsigned char program[] = { 1, 0, 1, 1, 1, 1, 2 };
	const unsigned char *volatile start = program;

	sink = by_computed_goto(start) & 0;
	return *(const int *)a - *(const int *)b;
}

/* Leaves return addresses and function pointers all over the stack that is used next. */
APART static int litter(int depth)
{
	int (*volatile pointers[3])(int) = { by_switch, tail_call, litter };

	return depth ? litter(depth - 1) + (pointers[0] != NULL) : by_switch(1);
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	int numbers[] = { 2, 1 };

	sigaction(SIGTRAP, &action, NULL);
	litter(3000);
	raise(SIGTRAP);
	qsort(numbers, 2, sizeof(*numbers), compare);
	stepping = 0;
	exit(0);
}
