/* usage: sanitized CRASH. Errors for the sanitizers to catch. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int *volatile block;
static volatile int largest = INT_MAX;

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "add"))
		return largest + argc > 0 ? largest + argc : 1;
	if (!strcmp(argv[1], "freed")) {
		block = malloc(sizeof(*block));
		free(block);
	}
	return *block; // NOLINT(clang-analyzer-unix.Malloc)
}
