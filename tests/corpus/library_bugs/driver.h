/*
 * The main of a program of bugs, for C and C++. With no arguments it lists them; `NAME VARIANT`
 * runs one. The variant changes the data, and an odd one runs the bug on another thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bug {
	const char *name;
	int (*run)(int variant);
};

static int chosen_variant;

static void *worker(void *bug)
{
	printf("%d\n", ((const struct bug *)bug)->run(chosen_variant));
	return NULL;
}

// clang-format off
#define BUG(name) { #name, name }
// clang-format on
#define BUGS(...)                                                             \
	int main(int argc, char **argv)                                       \
	{                                                                     \
		static struct bug bugs[] = { __VA_ARGS__, { NULL, NULL } };   \
		pthread_t thread;                                             \
		for (struct bug *bug = bugs; bug->name; bug++) {              \
			if (argc < 3)                                         \
				puts(bug->name);                              \
			if (argc < 3 || strcmp(argv[1], bug->name) != 0)      \
				continue;                                     \
			chosen_variant = atoi(argv[2]);                       \
			if (chosen_variant % 2 == 0)                          \
				worker(bug);                                  \
			else if (!pthread_create(&thread, NULL, worker, bug)) \
				pthread_join(thread, NULL);                   \
		}                                                             \
		return 0;                                                     \
	}
