/*
 * usage: unloading CRASH LIBRARY
 * Runs code that is gone. Built with -DLIBRARY, this file is the library too.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LIBRARY

static volatile int rounds;

void call_back(void (*function)(void))
{
	function();
	rounds++;
}

void *spin(void *started)
{
	for (;;)
		*(volatile int *)started = 1;
}

#else

static void *library;
static void *volatile sink;
static volatile int started;

static void unload(void)
{
	dlclose(library);
}

/* What the dynamic linker knew of the library is overwritten. */
static void unload_and_allocate(void)
{
	dlclose(library);
	for (int i = 0; i < 1000; i++)
		sink = memset(malloc(24), 1, 24);
}

/* Text runs up to the return address, and takes it to where the library was. */
__attribute__((noinline)) static void overrun(void *target)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[0] = (void *)(UINTPTR_MAX / 255 * 'A');
	frame[1] = target;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	library = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
	if (!library)
		return 2;

	void (*call_back)(void (*)(void)) = dlsym(library, "call_back");
	if (!strcmp(argv[1], "return"))
		call_back(unload);
	if (!strcmp(argv[1], "late_return"))
		call_back(unload_and_allocate);
	if (!strcmp(argv[1], "overrun")) {
		unload_and_allocate();
		overrun(call_back);
	}
	if (!strcmp(argv[1], "run")) {
		pthread_create(&thread, NULL, dlsym(library, "spin"), (void *)&started);
		while (!started)
			usleep(1000);
		unload();
		pause();
	}
	unload();
	call_back(abort);
	return 1;
}

#endif
