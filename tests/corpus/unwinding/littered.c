/* Recurses, or just faults, in frames that hold what finished calls into libc left behind. */
#include <stdio.h>

static volatile int sink, *volatile nowhere;

static void litter(void)
{
	char text[64];

	snprintf(text, sizeof(text), "%s%d", "ab", sink);
}

static void recurse(void)
{
	volatile char bytes[3000];

	bytes[0] = 1;
	if (sink >= 0)
		recurse();
	sink += bytes[0];
}

static void fault(void)
{
	volatile char bytes[3000];

	bytes[0] = 1;
	*nowhere = bytes[0]; // NOLINT(clang-analyzer-core.NullDereference)
}

int main(int argc, char **argv)
{
	(void)argv;
	litter();
	if (argc > 1)
		recurse();
	else
		fault();
	return sink;
}
