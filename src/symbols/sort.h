/* Sorting by address, which qsort would make the largest cost of reading a module. */
#pragma once

#include "base/util.h"

/*
 * Sorts items that begin with a uint64_t key, and whose size is a multiple of its size. Equal keys
 * keep their order. False when memory runs out.
 */
bool cw_sort_by_key(void *items, size_t count, size_t each);
#define cw_vector_sort_by_key(vector) \
	cw_sort_by_key((vector)->items, (vector)->count, sizeof(*(vector)->items))
