/*
 * usage: paused THREADS HEAP_MB
 * A process that measures how long it is kept from running. For each line on its standard input
 * it prints the longest such time since the last, in milliseconds.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char *volatile heap;

static void *sleeper(void *unused)
{
	volatile char frame[16 << 10];

	frame[0] = 1;
	while (frame[0])
		pause();
	return unused;
}

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double longest_gap_until_input(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	double last = milliseconds();
	double longest = 0;

	for (int ready = 0; ready <= 0;) {
		ready = poll(&input, 1, 1);
		double now = milliseconds();
		if (now - last > longest)
			longest = now - last;
		last = now;
	}
	return longest;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;
	char byte;

	if (argc != 3)
		return 2;
	size_t size = (strtoul(argv[2], NULL, 10) << 20) + 1;
	heap = malloc(size);
	if (!heap)
		return 1;
	memset(heap, 'h', size);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (long left = strtol(argv[1], NULL, 10); left > 1; left--)
		pthread_create(&thread, &small, sleeper, NULL);
	for (;;) {
		double longest = longest_gap_until_input();
		if (read(STDIN_FILENO, &byte, 1) != 1)
			return 0;
		printf("%.2f\n", longest);
		fflush(stdout);
	}
}
