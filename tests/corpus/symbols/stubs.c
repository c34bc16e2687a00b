/* Calls through each kind of stub. With an argument, it crashes in that of puts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int twice(int value)
{
	return 2 * value;
}

static int (*pick_scale(void))(int)
{
	return twice;
}

static int scale(int value) __attribute__((ifunc("pick_scale")));

void (*volatile release)(void *);

int main(int argc, char **argv)
{
	release = free;
	free(strdup(argv[0]));
#ifdef __x86_64__
	/* Makes the slots unreadable, without calling through one. */
	if (argc > 1) {
		extern char _GLOBAL_OFFSET_TABLE_[];
		long page = (long)(_GLOBAL_OFFSET_TABLE_ + 3 * sizeof(long)) & -4096;
		long result = 10; /* mprotect */
		__asm__ volatile("syscall"
				 : "+a"(result)
				 : "D"(page), "S"(4096), "d"(0)
				 : "rcx", "r11");
	}
#endif
	puts(argv[0]);
	return scale(argc);
}
