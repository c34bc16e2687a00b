/* For i386, whose registers hold half a run each: copies the value of SPILL, and crashes. */
#include <stdlib.h>
#include <string.h>

__attribute__((noipa)) static void smash(const char *value)
{
	char small[4];

	strcpy(small, value);
	__asm__ volatile("" : : "r"(small) : "memory");
}

int main(int argc, char **argv)
{
	const char *value = getenv("SPILL");

	if (strcmp(argv[argc - 1], "smash") == 0)
		smash(value);
	if (strcmp(argv[argc - 1], "pointer") == 0)
		(*(int *const *)value)[3] = 1;
	__asm__ volatile("mov (%0), %%ecx; mov 4(%0), %%edx; mov 8(%0), %%esi; mov 12(%0), %%edi;"
			 "movl $1, 0"
			 :
			 : "a"(value)
			 : "ecx", "edx", "esi", "edi", "memory");
}
