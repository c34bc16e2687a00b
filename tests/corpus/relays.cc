// Pairs of bugs that die in machinery which is inlined, can return, or has no source.
#include <csignal>
#include <cstdio>
#include <cstdlib>

#define OWN_FRAME __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

volatile int steps, level = 3;
int *volatile nowhere;

INLINED void halt_now()
{
	abort();
}

INLINED void give_up(const char *why)
{
	puts(why);
	halt_now();
}

OWN_FRAME void emit_record(const char *text)
{
	puts(text);
	if (level > 2)
		abort();
}

OWN_FRAME void route_record(const char *text)
{
	emit_record(text);
	steps = 1;
}

OWN_FRAME void complain(const char *text)
{
	route_record(text);
	steps = 2;
}

OWN_FRAME void break_here(const char *text)
{
	puts(text);
	raise(SIGTRAP);
	steps = 3;
}

INLINED void on_violation(const char *text)
{
	break_here(text);
	steps = 4;
}

OWN_FRAME void drain()
{
	if (level > 2)
		abort();
}

struct Note {
	__attribute__((always_inline)) ~Note()
	{
		drain();
	}
};

OWN_FRAME void zipPoke()
{
	*nowhere = 1;
}

OWN_FRAME void zipStep()
{
	zipPoke();
	steps = 5;
}

OWN_FRAME void zip_open()
{
	zipStep();
	steps = 6;
}

#define BUG(name, failure)           \
	OWN_FRAME void name()        \
	{                            \
		if (!steps)          \
			failure;     \
		steps = __COUNTER__; \
	}

BUG(inlined_port, give_up("port"))
BUG(inlined_quota, give_up("quota"))
BUG(logged_port, complain("port"))
BUG(logged_quota, complain("quota"))
BUG(wrapped_port, on_violation("port"))
BUG(wrapped_quota, on_violation("quota"))
BUG(streamed_port, Note())
BUG(streamed_quota, Note())
BUG(archived_port, zip_open())
BUG(CASE_7, *nowhere = 7)

int main(int argc, char **argv)
{
	void (*const bugs[])() = { inlined_port,  inlined_quota, logged_port,   logged_quota,
				   wrapped_port,  wrapped_quota, streamed_port, streamed_quota,
				   archived_port, CASE_7 };

	if (argc == 2)
		bugs[atoi(argv[1])]();
}
