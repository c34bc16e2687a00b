/* Finds recursion: a run of frames that repeats. */
#pragma once

#include "unwinders/traced_thread.h"

enum {
	CW_MIN_ROUNDS = 8
};

/*
 * The cycle that starts at the first frame and covers the most. Frames that read the same have the
 * same key; 0 matches nothing.
 */
struct cw_cycle cw_find_cycle(const uint32_t *keys, size_t count);
