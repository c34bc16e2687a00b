/* Sets of addresses. Adding is false when memory runs out. */
#pragma once

#include "base/vector.h"

typedef CW_VECTOR(struct cw_range) cw_ranges;

/* Joins it to the last range if the two touch, which keeps a run of small additions small. */
bool cw_ranges_add(cw_ranges *ranges, struct cw_range range);
/* Sorts the ranges, and joins those that overlap or lie at most `gap` bytes apart. */
void cw_ranges_merge(cw_ranges *ranges, uint64_t gap);
/* Takes `hole` out, and merges what is left. */
bool cw_ranges_remove(cw_ranges *ranges, struct cw_range hole);

/* From `below` bytes before `address` to `above` bytes after it, without wrapping. */
static inline struct cw_range cw_range_around(uint64_t address, uint64_t below, uint64_t above)
{
	return (struct cw_range){ address - CW_MIN(below, address),
				  address + CW_MIN(above, UINT64_MAX - address) };
}

/* Empty, perhaps with its start beyond its end, if they share nothing. */
static inline struct cw_range cw_range_overlap(struct cw_range a, struct cw_range b)
{
	return (struct cw_range){ CW_MAX(a.start, b.start), CW_MIN(a.end, b.end) };
}

/* Widened at both ends to a multiple of `unit`, a power of two. */
static inline struct cw_range cw_range_in_whole(struct cw_range range, uint64_t unit)
{
	return (struct cw_range){ range.start & -unit,
				  CW_MAX(range.end, (range.end + unit - 1) & -unit) };
}
