/*
 * Many threads, stopped wherever they happen to be. Most work in the C library; the first few
 * have faulted in awkward places, and wait in their handler.
 */
#define _GNU_SOURCE
#include "chain.h"

#include <fnmatch.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 60,
	STACK_SIZE = 256 << 10,
};

static volatile int zero, sink, started;
static int *volatile nowhere;

static FRAME void wait_in_handler(int number)
{
	for (sink = number;;)
		pause();
}

/* Without a divide instruction, a helper does it, and this stays a leaf. */
static FRAME int divide(int value)
{
	return value / zero + 1;
}

static FRAME int trap(int value)
{
	sink = value;
	__builtin_trap();
}

/* The load can fill the delay slot of the return. */
static FRAME int load_last(int value)
{
	sink = rand() + value;
	return *nowhere;
}

static FRAME int store_last(int value)
{
	*nowhere = value;
	return value;
}

static FRAME int overflow(int value)
{
	volatile char *room = __builtin_alloca(2000 + zero);

	room[0] = (char)value;
	return overflow(value + 1) + room[0];
}

static FRAME int format(int value)
{
	char text[200];

	snprintf(text, sizeof(text), "%d %20s %.20g %lx", value, "text", value / 7.0, value * 9UL);
	return (int)strtod(text, NULL) + sscanf(text, "%d", &value);
}

static FRAME int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static FRAME int sort(int value)
{
	char words[40][8] = { { 0 } };

	for (int i = 0; i < 40; i++)
		words[i][0] = (char)('a' + (unsigned)(value + i * 7) % (26 + zero));
	qsort(words, 40, sizeof(*words), compare);
	return words[0][0];
}

static FRAME int match(int value)
{
	regex_t pattern;

	if (regcomp(&pattern, "(a|b+)*c[0-9]{2,4}", REG_EXTENDED))
		return 0;
	value += regexec(&pattern, "abbabc123", 0, NULL, 0) + fnmatch("*[a-c]?*", "xxbyy", 0);
	regfree(&pattern);
	return value;
}

static FRAME int tell_time(int value)
{
	time_t now = time(NULL) + value;
	struct tm parts;
	char text[100];

	return (int)strftime(text, sizeof(text), "%c %j %U", gmtime_r(&now, &parts));
}

static int (*const faults[])(int) = { divide, trap, load_last, store_last, overflow };
static int (*const chores[])(int) = { format, sort, match, tell_time };

static FRAME void *run_task(void *task)
{
	static const struct timespec moment = { 0, 1000000 };
	stack_t spare = { .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };

	sigaltstack(&spare, NULL);
	while (!started)
		nanosleep(&moment, NULL);
	for (int round = 0; started; round++)
		sink = ((int (*)(int))task)(round);
	return NULL;
}

int main(void)
{
	static const int signals[] = { SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGBUS };
	struct sigaction action = { .sa_handler = wait_in_handler, .sa_flags = SA_ONSTACK };
	size_t fault_count = sizeof(faults) / sizeof(*faults);
	pthread_attr_t attributes;
	pthread_t thread;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], &action, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&thread, &attributes, run_task,
			       i < fault_count ? faults[i] : chores[i % 4]);
	started = 1;
	sleep(3);
	abort();
}
