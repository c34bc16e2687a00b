#include "dump/ranges.h"

bool cw_ranges_add(cw_ranges *ranges, struct cw_range range)
{
	if (range.start >= range.end)
		return true;
	if (!ranges->count)
		return cw_vector_push(ranges, range);

	struct cw_range *last = &ranges->items[ranges->count - 1];
	if (range.start > last->end || range.end < last->start)
		return cw_vector_push(ranges, range);
	last->start = CW_MIN(last->start, range.start);
	last->end = CW_MAX(last->end, range.end);
	return true;
}

void cw_ranges_merge(cw_ranges *ranges, uint64_t gap)
{
	size_t kept = 0;

	cw_vector_sort(ranges, cw_compare_keys);
	CW_EACH (range, *ranges) {
		struct cw_range *last = kept ? &ranges->items[kept - 1] : NULL;

		if (range->start >= range->end)
			continue;
		if (last && range->start - CW_MIN(range->start, last->end) <= gap)
			last->end = CW_MAX(last->end, range->end);
		else
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
}

bool cw_ranges_remove(cw_ranges *ranges, struct cw_range hole)
{
	struct cw_range beyond = { hole.end, hole.end };

	CW_EACH (range, *ranges) {
		if (hole.start >= hole.end || range->end <= hole.start || range->start >= hole.end)
			continue;
		beyond.end = CW_MAX(beyond.end, range->end);
		range->end = hole.start;
	}
	if (!cw_vector_push(ranges, beyond))
		return false;
	cw_ranges_merge(ranges, 0);
	return true;
}
