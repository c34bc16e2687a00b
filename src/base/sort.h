/* Sorting by address, which qsort would make the largest cost of reading a module. */
#pragma once

#include "base/util.h"

/* Sorts items that begin with a uint64_t key; equal ones keep their order. False without memory. */
bool cw_sort_by_key(void *items, size_t count, size_t each);
#define cw_vector_sort_by_key(vector) \
	cw_sort_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items))
