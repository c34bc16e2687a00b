/* Pairs of functions that gcc merges by itself at -O2. The argument picks one to crash. */
#include <stdio.h>
#include <string.h>

#define SUM_ROW(row)                                                    \
	long sum = 0;                                                   \
	for (long i = 0; i < (row)[0]; i++) {                           \
		printf("%ld %ld\n", sum += (row)[i] * 3, (row)[i + 1]); \
		sum ^= (row)[sum & 7];                                  \
		printf("%ld %ld %ld\n", sum, (row)[i + 2], (row)[9]);   \
		puts(sum > 77 ? "large" : "small");                     \
	}                                                               \
	return sum

long *volatile nowhere;

/* The second becomes an alias. */
static __attribute__((noinline)) short load_width(long *row)
{
	return (short)(row[1] * 3); /* at load_width */
}

static __attribute__((noinline)) short load_height(long *row)
{
	return (short)(row[1] * 3); /* at load_height */
}

/* The second becomes a jump to the first, and calls from this file go straight there. */
long sum_prices(long *row)
{
	SUM_ROW(row); /* at sum_prices */
}

long sum_weights(long *row)
{
	SUM_ROW(row); /* at sum_weights */
}

/* The first is inlined for both. */
static int mean_price(long *row)
{
	return (int)(row[1] * 3 + row[2] * row[3] / row[4] + row[5] * row[6] / row[7]);
}

static int mean_weight(long *row)
{
	return (int)(row[1] * 3 + row[2] * row[3] / row[4] + row[5] * row[6] / row[7]);
}

/* Of the same type as the second pair, but with code of its own. */
__attribute__((noinline)) long first_cell(long *row)
{
	return *row; /* at first_cell */
}

int call_from_another_file(const char *name);

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "load_width") == 0)
		return load_width(nowhere) + 1;
	if (strcmp(argv[1], "load_height") == 0)
		return load_height(nowhere) + 2;
	if (strcmp(argv[1], "sum_prices") == 0)
		return (int)sum_prices(nowhere) + 3;
	if (strcmp(argv[1], "sum_weights") == 0)
		return (int)sum_weights(nowhere) + 4;
	if (strcmp(argv[1], "mean_price") == 0)
		return mean_price(nowhere) + 5;
	if (strcmp(argv[1], "mean_weight") == 0)
		return mean_weight(nowhere + 1) + 6;
	if (strcmp(argv[1], "first_cell") == 0)
		return (int)first_cell(nowhere) + 7;
	return call_from_another_file(argv[2]) + argc;
}
