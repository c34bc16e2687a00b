/* usage: tail_calls CASE. Each case reaches `fault` by its own pattern of tail calls. */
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

KEPT int only_indirect(int value)
{
	sink = 5;
	return handler(value);
}

KEPT int before_fork(int value)
{
	return two_ways(value + 1);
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

/* strcmp would be bound lazily, and a test stops in the first call that is. */
static int is(const char *word, const char *name)
{
	while (*word && *word == *name) {
		word++;
		name++;
	}
	return *word == *name;
}

int main(int argc, char **argv)
{
	if (is(argv[1], "one-way"))
		return first(argc) + 1;
	if (is(argv[1], "two-ways"))
		return two_ways(argc) + 2;
	if (is(argv[1], "indirect"))
		return maybe_indirect(argc) + 3;
	if (is(argv[1], "cycle"))
		return ping(argc) + 4;
	if (is(argv[1], "library"))
		return in_library(argc) + 5;
	if (is(argv[1], "only-indirect"))
		return only_indirect(argc) + 6;
	if (is(argv[1], "before-fork"))
		return before_fork(argc) + 7;
	return fault(argc) + 8;
}
