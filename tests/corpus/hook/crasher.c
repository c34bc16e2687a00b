/* usage: crasher [null|abort|divide|wait]. Each way of dying makes a bucket of its own. */
#include <assert.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;
static volatile int zero;

static void store_row(int row)
{
	*nowhere = row;
}

static void check_row(int row)
{
	assert(row < 0);
}

static void share_row(int row)
{
	zero = row / zero; // NOLINT(clang-analyzer-core.DivideZero): the point of it
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "null";
	char byte = '\n';

	if (strcmp(way, "wait") == 0)
		return write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
	if (strcmp(way, "abort") == 0)
		check_row(41);
	else if (strcmp(way, "divide") == 0)
		share_row(42);
	else
		store_row(43);
	return 0;
}
