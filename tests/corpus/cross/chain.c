/* A chain of calls that are hard to unwind, and the ways in which it can end. */
#include "chain.h"

#include <stdarg.h>

enum ending {
	LEAF,
	ABORT,
	NULL_CALL,
	CALLBACK,
	SIGNAL,
	PLAIN_SIGNAL,
	THREAD,
	TRAP,
	LAST_LOAD,
	DIVISION,
	RETURN,
};

static const char *const ending_names[] = {
	"leaf",         "abort",  "null", "qsort",     "signal",
	"plain-signal", "thread", "trap", "last-load", "division",
};

static volatile char frames[2048];
static unsigned frames_size;
static volatile enum ending ending;
static volatile int alloca_size = 100, sink;
static int *volatile nowhere;
#if _CALL_ELF == 1
/* Here a function pointer leads to a descriptor, and a null one would fault in the caller. */
static const long no_code[3];
static int (*volatile no_function)(int) = (int (*)(int))no_code;
#else
static int (*volatile no_function)(int);
#endif

/* Makes the compiler keep an array without writing to it, so that stale words stay. */
#define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")

FRAME void note(const char *name, void *return_address)
{
	frames[frames_size++] = '<';
	while (*name)
		frames[frames_size++] = *name++;
	frames[frames_size++] = ' ';
	for (int shift = sizeof(long) * 8 - 4; shift >= 0; shift -= 4)
		frames[frames_size++] =
			"0123456789abcdef"[(unsigned long)return_address >> shift & 15];
	frames[frames_size++] = '>';
}

static FRAME void forget_frames_after(unsigned size)
{
	while (frames_size > size)
		frames[--frames_size] = 0;
}

FRAME void forget_frames(void)
{
	forget_frames_after(0);
}

static int litter(int depth);
static int (*volatile litter_pointer)(int) = litter;

/* Leaves return addresses of direct and indirect calls where the next frames will be. */
static FRAME int litter(int depth)
{
	if (depth)
		sink = depth & 1 ? litter(depth - 1) : litter_pointer(depth - 1);
	return sink + depth;
}

/* It notes nothing, so as to be a true leaf; its callers do that. */
static FRAME int faulting_leaf(int value)
{
	*nowhere = value;
	return value + 1;
}

static FRAME int compare(const void *left, const void *right)
{
	NOTE_THIS_FRAME();
	*nowhere = 1;
	return *(const int *)left - *(const int *)right;
}

FRAME void on_signal(int number)
{
	note("trampoline", NULL);
	NOTE_THIS_FRAME();
	note("faulting_leaf", NULL);
	sink = faulting_leaf(number);
}

static FRAME __attribute__((noreturn)) void give_up(void)
{
	char stale[200];

	KEEP(stale);
	NOTE_THIS_FRAME();
	runtime_abort();
}

/* It has no frame and no return. On some targets the pc ends up past its last instruction. */
static FRAME int trapping_leaf(int value)
{
	sink = value;
	__builtin_trap();
}

static int (*volatile trap_pointer)(int) = trapping_leaf;

/* The load can fill the delay slot of the return, when the frame is already gone. */
static FRAME int load_last(void)
{
	NOTE_THIS_FRAME();
	return *nowhere;
}

/* PA-RISC divides in a helper, which leaves the link register alone, so this stays a leaf. */
static FRAME int dividing_leaf(int value)
{
#ifdef __hppa__
	return value / frames[sizeof(frames) - 1] + 1;
#else
	return value;
#endif
}

static FRAME int finish(int value)
{
	int items[] = { value, 3, 1, 4, 1, 5, 9, 2 };

	NOTE_THIS_FRAME();
	litter(20);
	switch (ending) {
	case ABORT:
		give_up();
	case NULL_CALL:
		note("null", NULL);
		return no_function(value) + 1;
	case CALLBACK:
		runtime_sort(items, sizeof(items) / sizeof(*items), compare);
		return items[0];
	case TRAP:
		note("trapping_leaf", NULL);
		return trap_pointer(value) + 1;
	case LAST_LOAD:
		return load_last() + 1;
	case DIVISION:
		note("dividing_leaf", NULL);
		note("helper", NULL);
		return dividing_leaf(value) + 1;
	case RETURN:
		return value;
	case SIGNAL:
	case PLAIN_SIGNAL:
		runtime_catch_faults(ending == SIGNAL);
		break;
	default:
		break;
	}
	note("faulting_leaf", NULL);
	return faulting_leaf(value) + 2;
}

static FRAME int over_stale_addresses(int value)
{
	char stale[600];

	KEEP(stale);
	NOTE_THIS_FRAME();
	return finish(value) + 3;
}

static int (*volatile next_step)(int) = over_stale_addresses;

static FRAME int call_indirectly(int value)
{
	NOTE_THIS_FRAME();
	litter(60);
	return next_step(value) + 4;
}

static FRAME int recurse(int depth)
{
	NOTE_THIS_FRAME();
	sink = depth ? recurse(depth - 1) : call_indirectly(depth);
	return sink + depth;
}

static FRAME int with_big_frame(int value)
{
	char big[70000];

	KEEP(big);
	NOTE_THIS_FRAME();
	return recurse(3) + value;
}

static FRAME int with_alloca(int value)
{
	char *room = __builtin_alloca(alloca_size);

	KEEP(room);
	NOTE_THIS_FRAME();
	litter(30);
	return with_big_frame(value) + 5;
}

static FRAME int with_varargs(int count, ...)
{
	va_list arguments;
	int sum = 0;

	NOTE_THIS_FRAME();
	va_start(arguments, count);
	while (count--)
		sum += va_arg(arguments, int);
	va_end(arguments);
	return with_alloca(sum) + 6;
}

FRAME int run_chain(void)
{
	enum ending real_ending = ending;

	NOTE_THIS_FRAME();
	unsigned size = frames_size;
	/* A rehearsal at another depth leaves a whole stale copy of the chain on the stack. */
	ending = RETURN;
	sink = with_varargs(2, 1, 2);
	forget_frames_after(size);
	ending = real_ending;
	alloca_size = 1500;
	return with_varargs(10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) + 7;
}

static FRAME bool is_same(const char *left, const char *right)
{
	for (; *left == *right; left++, right++)
		if (!*left)
			return true;
	return false;
}

FRAME int run_ending(const char *name)
{
	NOTE_THIS_FRAME();
	for (ending = LEAF; ending != RETURN && !is_same(name, ending_names[ending]);)
		ending++;
	if (ending != THREAD)
		return run_chain() + 8;
	runtime_run_thread();
	return 0;
}
