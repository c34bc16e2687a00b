/* A test that ends with a call of its framework, and failure code that writes to a bad address. */
#include <stdlib.h>
#include <string.h>

#define OWN_FRAME __attribute__((noinline))

void expect_true(int holds);
void run_tests(void (*test)(void));

#ifdef LIBRARY
void expect_true(int holds)
{
	if (!holds)
		abort();
}

void run_tests(void (*test)(void))
{
	test();
}
#endif

#ifdef PROGRAM
volatile int steps;

OWN_FRAME void scribble(void)
{
	*(volatile int *)0x2a = 1;
}

OWN_FRAME void halt(void)
{
	scribble();
	steps = 1;
}

OWN_FRAME void give_up(void)
{
	halt();
	steps = 2;
}

OWN_FRAME void open_port(void)
{
	if (!steps)
		give_up();
	steps = 3;
}

OWN_FRAME void open_quota(void)
{
	if (!steps)
		give_up();
	steps = 4;
}

static void test_steps(void)
{
	expect_true(steps);
}

OWN_FRAME void start_suite(void)
{
	run_tests(test_steps);
	steps = 5;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "port"))
		open_port();
	else if (argc == 2 && !strcmp(argv[1], "quota"))
		open_quota();
	else
		start_suite();
	return steps;
}
#endif
