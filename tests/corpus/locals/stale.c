/* Crashes where some variables have no value yet. The argument picks the function. */
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>

static volatile int *volatile nowhere;
static jmp_buf again;

__attribute__((noinline)) static int fail_if(int condition)
{
	if (condition)
		*nowhere = 1;
	return 5;
}

__attribute__((noinline)) static void fill(int *place)
{
	*place = 31;
}

__attribute__((noinline)) static int straight(int changed)
{
	int set = 11, assigned_later, filled;
	double ratio = 0.5;
	int cells[4];

	fill(&filled);
	for (int i = 0; i < 4; i++)
		cells[i] = i;
	int result = fail_if(set);
	int declared_later = 13;

	assigned_later = set = filled = cells[0] = changed = 12;
	ratio = 0;
	return result + declared_later + assigned_later + set + filled + cells[0] + changed + ratio;
}

__attribute__((noinline)) static int looping(void)
{
	int carried, sum = 0;

	for (int round = 0; round < 3; round++) {
		int fresh = fail_if(round == 2);

		carried = 40 + round;
		sum += fresh;
	}
	return sum + carried;
}

__attribute__((noinline)) static int jumping(void)
{
	volatile int stage;

	if (setjmp(again))
		fail_if(1);
	stage = 2;
	longjmp(again, stage);
}

/* Its frame is so large that the first write to it, of its argument, overflows the stack. */
__attribute__((noinline)) static int entering(int depth)
{
	volatile char room[64 << 20];

	return room[0] = depth;
}

/* It calls with an unusable stack, so that the callee faults before it has any frame. */
#ifdef __x86_64__
__attribute__((noinline)) static void starving(void)
{
	static char stack[2 * 4096] __attribute__((aligned(4096)));

	mprotect(stack, 4096, PROT_NONE);
	__asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(stack + 4096 + 8), "r"(fail_if));
}

__attribute__((noinline)) static int returning(int kept)
{
	((volatile long *)__builtin_frame_address(0))[1] = 0x4141414141414141;
	return kept;
}
#endif

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "straight"))
		return straight(argc) + 1;
	if (!strcmp(argv[1], "entering"))
		return entering(argc) + 1;
#ifdef __x86_64__
	if (!strcmp(argv[1], "starving"))
		starving();
	if (!strcmp(argv[1], "returning"))
		return returning(77) + 1;
#endif
	return (strcmp(argv[1], "looping") ? jumping() : looping()) + 1;
}
