/* Pairs of functions with the same code, for a linker to fold. The argument picks one to crash. */
#include <string.h>

#define KEPT __attribute__((noinline))
#ifndef SCOPE
#define SCOPE static
#endif

int *volatile nowhere;

KEPT SCOPE int set_width(int value)
{
	return (*nowhere = value) + 1; /* at set_width */
}

KEPT int set_height(int value)
{
	return (*nowhere = value) + 1; /* at set_height */
}

KEPT int resize_width(int value)
{
	return set_width(value) * 3; /* at resize_width */
}

KEPT int resize_height(int value)
{
	return set_height(value) * 3; /* at resize_height */
}

KEPT int jump_to_height(int value)
{
	return set_height(value + 1);
}

int (*volatile chosen)(int) = set_height;

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "set_width") == 0)
		return set_width(argc) + 5;
	if (strcmp(argv[1], "set_height") == 0)
		return set_height(argc) + 6;
	if (strcmp(argv[1], "resize_width") == 0)
		return resize_width(argc) + 7;
	if (strcmp(argv[1], "resize_height") == 0)
		return resize_height(argc) + 8;
	if (strcmp(argv[1], "jump_to_height") == 0)
		return jump_to_height(argc) + 10;
	return chosen(argc) + 9;
}
