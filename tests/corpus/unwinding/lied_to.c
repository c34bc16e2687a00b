/*
 * Faults beneath ROUTINE of lying.S, whose frame holds what its argument names. The true trace is
 * always fault, ROUTINE, caller, outer, main.
 */
#include <string.h>

typedef void callback(void);
void ROUTINE(callback *function);
void plant(void (*routine)(callback *), callback *function, void *word);

static volatile int sink, *volatile nowhere;
static const char *volatile stale;

static void fault(void)
{
	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

static void nothing(void)
{
}

static void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	sink++;
}

static void recurse_by_pointer(int depth)
{
	static void (*volatile next)(int) = recurse_by_pointer;

	if (depth)
		next(depth - 1);
	sink++;
}

/* An earlier call of the routine itself lies where the table looks. */
static void call_from_afar(int depth)
{
	if (depth)
		call_from_afar(depth - 1);
	else
		ROUTINE(nothing);
	sink++;
}

static void litter_nothing(int depth)
{
	sink += depth;
}

static void (*volatile litter)(int) = litter_nothing;
static volatile int depth = 12, by_pointer;

static void caller(void)
{
	static void (*volatile routine)(callback *) = ROUTINE;

	litter(depth);
	if (litter == litter_nothing)
		plant(ROUTINE, fault, NULL);
	else if (by_pointer)
		routine(fault);
	else
		ROUTINE(fault);
	sink++;
}

static void outer(void)
{
	caller();
	sink++;
}

int main(int argc, char **argv)
{
	stale = argv[1];
	by_pointer = argc > 2;
	if (strcmp(stale, "direct") == 0)
		litter = recurse;
	if (strcmp(stale, "indirect") == 0)
		litter = recurse_by_pointer;
	if (strcmp(stale, "own") == 0)
		litter = call_from_afar, depth = 1;
	outer();
	return sink;
}
