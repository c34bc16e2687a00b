/* usage: libc_words CRASH. Makes the C library end the process. */
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CRASH __attribute__((noinline, used)) void

static volatile int used = 5, capacity = 4;
static void *volatile block;
static sigjmp_buf recovery;

CRASH assertion(void)
{
	assert(used <= capacity);
}

CRASH double_free(void)
{
	block = malloc(24);
	free(block);
	free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

CRASH inner_free(void)
{
	block = calloc(1, 24);
	free((char *)block + 1); // NOLINT(clang-analyzer-unix.Malloc)
	block = NULL;
}

CRASH fortify(void)
{
	char name[8];

	memset(name, 'x', (size_t)used * 4);
	puts(name);
}

CRASH smash(void)
{
	char name[8];

	volatile char *volatile start = name;

	for (int i = 0; i < used * 4; i++)
		start[i] = 'x';
}

CRASH bad_format(void)
{
	char format[] = "%n";
	int count;

	printf(format, &count);
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL);
	used = raise(number);
}

CRASH handled_assertion(void)
{
	signal(SIGABRT, raise_again);
	assertion();
}

/* The message of an assertion that was survived is not the reason for a later abort. */
CRASH old_assertion(void)
{
	signal(SIGABRT, recover);
	if (!sigsetjmp(recovery, 1))
		assertion();
	signal(SIGABRT, SIG_DFL);
	abort();
}

int main(int argc, char **argv)
{
#define RUN(name) (argc > 1 && !strcmp(argv[1], #name) ? name() : (void)0)
	RUN(assertion);
	RUN(double_free);
	RUN(inner_free);
	RUN(fortify);
	RUN(smash);
	RUN(bad_format);
	RUN(handled_assertion);
	RUN(old_assertion);
	return 1;
}
