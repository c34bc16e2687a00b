/* For sanitizers. usage: sanitized WAY */
#include <limits.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak __lsan_do_recoverable_leak_check

static int *volatile row;

static void make_row(void)
{
	row = malloc(40);
}

static void drop_row(void)
{
	free(row);
}

static int read_row(void)
{
	return row[1];
}

static void *leak(void *unused)
{
	for (int i = 0; i < 100; i++)
		make_row();
	return unused;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static int add(int number)
{
	return number + INT_MAX;
}

int main(int argc, char **argv)
{
	const char *way = argv[1];
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	if (strcmp(way, "leak") == 0) {
		leak(NULL);
		exit(0);
	}
	if (strcmp(way, "exit") == 0)
		exit(3);
	if (strcmp(way, "quick-exit") == 0)
		_exit(3);
	if (strcmp(way, "overflow") == 0)
		return add(argc);
	if (strcmp(way, "checked") == 0 &&
	    // NOLINTNEXTLINE(misc-redundant-expression): each call is a check of its own
	    (__lsan_do_recoverable_leak_check() || __lsan_do_recoverable_leak_check()))
		return 4;
	if (strcmp(way, "freed") == 0 || strcmp(way, "checked") == 0) {
		make_row();
		drop_row();
		return read_row();
	}
	return strcmp(way, "null") == 0 ? read_row() : 0;
}
