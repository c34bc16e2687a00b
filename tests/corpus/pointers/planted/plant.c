#include "plant.h"

#include <stdlib.h>
#include <string.h>

int planted_fault;

__attribute__((constructor)) static void choose_fault(void)
{
	const char *number = getenv("PLANTED");

	planted_fault = number ? atoi(number) : 0;
}

void clear_pointer(const void *pointer)
{
	memset((void *)pointer, 0, sizeof(void *));
}
