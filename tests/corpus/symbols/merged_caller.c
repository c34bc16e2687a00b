#include <string.h>

long sum_prices(long *row), sum_weights(long *row);

int call_from_another_file(const char *name)
{
	if (strcmp(name, "sum_prices") == 0)
		return (int)sum_prices(0) + 1;
	return (int)sum_weights(0) + 2;
}
