/* One thread; faults inside libc, below a qsort callback and an inlined helper. */
#include <stdlib.h>
#include <string.h>

static inline int by_name(const char *left, const char *right)
{
	return strcmp(left, right) > 0;
}

static int compare(const void *left, const void *right)
{
	return by_name(*(char *const *)left, *(char *const *)right);
}

int main(int argc, char **argv)
{
	char *words[] = { "d", "c", argv[argc], "a", "e", "b" };

	qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	return words[0][0];
}
