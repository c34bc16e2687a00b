/*
 * Running out of memory sets one flag for the thread. Arenas, vectors, maps and cw_alloc set it, so
 * code need only stop at a NULL, and whoever hands a result over checks once.
 */
#pragma once

#include "base/util.h"

/* Zeroed room for `count` items, for free(); or NULL. */
void *cw_alloc(size_t count, size_t each);

/* For an allocation that another library made. Yields false, for `return`. */
bool cw_note_out_of_memory(void);
/* Whether anything built since the last cw_clear_out_of_memory may be incomplete. */
bool cw_out_of_memory(void);
/* For the start of a job that owes nothing to those before it. */
void cw_clear_out_of_memory(void);
