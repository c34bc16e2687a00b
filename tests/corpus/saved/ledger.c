/* Crashes below an inlined call, a tail call and a recursion; with an argument, in a handler. */
#include <signal.h>
#include <stdlib.h>

#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

static int *volatile nowhere;
static volatile int calls;

static inline __attribute__((always_inline)) void store_cell(int value)
{
	*nowhere = value;
}

static SEPARATE void store_row(int value)
{
	store_cell(value);
	calls++;
}

static SEPARATE void forward_row(int value)
{
	calls++;
	store_row(value + 1);
}

static SEPARATE void walk_pages(int depth);

static inline __attribute__((always_inline)) void next_page(int depth)
{
	walk_pages(depth - 1);
	calls++;
}

static void walk_pages(int depth)
{
	if (depth)
		next_page(depth);
	else
		forward_row(depth);
	calls++;
}

static void on_fault(int signal_number)
{
	calls += signal_number;
	abort();
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		signal(SIGSEGV, on_fault);
	walk_pages(20);
	return calls;
}
