/*
 * A program says how many threads will settle, and each then says what it is about to wait for:
 * "TID KIND ADDRESS HOLDER TIMED", with 0 for what corewalk is not expected to tell.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline int own_tid(void)
{
	return (int)syscall(SYS_gettid);
}

/* These use no stream and no heap, whose locks may be taken. */
static inline void announce(int threads)
{
	char line[16];

	if (write(1, line, snprintf(line, sizeof(line), "%d\n", threads)) < 0)
		_exit(1);
}

static inline void expect(const char *kind, const void *address, int holder, int is_timed)
{
	char line[96];
	int size = snprintf(line, sizeof(line), "%d %s %lu %d %d\n", own_tid(), kind,
			    (unsigned long)(uintptr_t)address, holder, is_timed);

	if (write(1, line, size) < 0)
		_exit(1);
}

static inline pthread_t spawn(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		_exit(1);
	return thread;
}

static inline struct timespec in_an_hour(void)
{
	struct timespec deadline = { time(NULL) + 3600, 0 };

	return deadline;
}

static inline void rest(void)
{
	expect("sleep", NULL, 0, 1);
	for (;;)
		sleep(3600);
}
