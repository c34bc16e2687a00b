/* Growable arrays. A zeroed vector is empty; growing it moves its items. */
#pragma once

#include "base/memory.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): types and declared names cannot be parenthesised
#define CW_VECTOR(type)                 \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Visits a pointer to each item of anything with `items` and `count`. */
#define CW_EACH(item, vector)                                      \
	for (__typeof__((vector).items[0]) *item = (vector).items; \
	     item && item < (vector).items + (vector).count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Makes room for `extra` more items. False when memory runs out. */
#define cw_vector_reserve(vector, extra)                                                          \
	((vector)->capacity - (vector)->count >= (extra) ||                                       \
	 ((vector)->items = cw_vector_grow((vector)->items, &(vector)->capacity, (vector)->count, \
					   extra, sizeof(*(vector)->items)),                      \
	  (vector)->capacity - (vector)->count >= (extra)))

/* Appends the value. False when memory runs out. */
#define cw_vector_push(vector, ...) \
	(cw_vector_reserve(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

#define cw_vector_sort(vector, compare)                                                       \
	((vector)->count                                                                      \
		 ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare) \
		 : (void)0)

#define cw_vector_deinit(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* Returns the items, moved or not; `capacity` grows only on success. */
void *cw_vector_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t each);

/*
 * Bisects items that begin with a uint64_t key and are sorted by it.
 * Returns the last whose key is at most `key`, or NULL.
 */
void *cw_find_floor(const void *items, size_t count, size_t each, uint64_t key);
#define cw_vector_floor(vector, key)                                                  \
	((__typeof__((vector)->items))cw_find_floor((vector)->items, (vector)->count, \
						    sizeof(*(vector)->items), key))

/* The qsort order that cw_find_floor expects. */
int cw_compare_keys(const void *left, const void *right);
