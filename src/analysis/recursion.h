/* Finds recursion: a cycle of pcs that repeats. */
#pragma once

#include "unwinders/walker.h"

enum {
	CW_MIN_ROUNDS = 8
};

struct cw_cycle {
	size_t length, rounds; /* in physical frames; both 0 if there is no cycle */
};

/* The cycle that starts at this frame and covers the most frames. */
struct cw_cycle cw_cycle_at(const struct cw_stack *stack, size_t first);
