/*
 * Distinct bugs, for measuring signatures. usage: bugs NAME VARIANT, or bugs --list.
 * The variant changes the data and the depth of any recursion; an odd one runs on a second thread.
 */
#include "bugs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile long sink;
long variant;

#define ENTRY(name) { #name, name },

static struct bug {
	const char *name;
	void (*run)(void);
} bugs[] = { BUGS(ENTRY){ 0 } };

static void *worker(void *bug)
{
	((struct bug *)bug)->run();
	return NULL;
}

int main(int argc, char **argv)
{
	for (struct bug *bug = bugs; bug->name; bug++) {
		pthread_t thread;
		if (argc != 3) {
			puts(bug->name);
		} else if (strcmp(argv[1], bug->name) == 0) {
			variant = atol(argv[2]);
			if (variant % 2 == 0)
				bug->run();
			else if (pthread_create(&thread, NULL, worker, bug) == 0)
				pthread_join(thread, NULL);
		}
	}
	return 0;
}
