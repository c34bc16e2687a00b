/* usage: tail_calls CASE. Each case reaches `fault` by its own pattern of tail calls. */
#include <string.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

volatile int sink;
int *volatile nowhere;
int in_library(int value);

KEPT int fault(int value)
{
	*nowhere = value;
	return sink;
}

KEPT static int second(int value)
{
	sink = 2;
	return fault(value + 2); /* at second */
}

KEPT int harmless(int value)
{
	return value + sink;
}

KEPT int first(int value)
{
	sink = 1;
	if (value > 100)
		return harmless(value);
	return second(value + 1); /* at first */
}

KEPT int twin(int value)
{
	sink = 3;
	return fault(value + 3);
}

KEPT int two_ways(int value)
{
	if (sink)
		return second(value);
	return twin(value);
}

int (*volatile handler)(int) = twin;

KEPT int maybe_indirect(int value)
{
	if (sink)
		return second(value);
	return handler(value);
}

KEPT int ping(int value);

KEPT int pong(int value)
{
	sink = 4;
	return ping(value - 1);
}

KEPT int ping(int value)
{
	if (value > 0)
		return pong(value);
	return fault(value);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "one-way") == 0)
		return first(argc) + 1;
	if (strcmp(argv[1], "two-ways") == 0)
		return two_ways(argc) + 2;
	if (strcmp(argv[1], "indirect") == 0)
		return maybe_indirect(argc) + 3;
	if (strcmp(argv[1], "cycle") == 0)
		return ping(argc) + 4;
	if (strcmp(argv[1], "library") == 0)
		return in_library(argc) + 5;
	return fault(argc) + 6;
}
