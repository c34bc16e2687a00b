#include "symbols/spans.h"

#include "base/sort.h"

#include <string.h>

enum {
	MAX_OPEN = 512
};

struct sweep {
	cw_span_vector *spans; /* has room for all that is added */
	enum cw_winner winner;
	/* The ranges that have begun, the winner last. Those below it may have ended. */
	const struct cw_owned_range *open[MAX_OPEN];
	size_t open_count;
};

static void mark(struct sweep *sweep, uint64_t address)
{
	cw_span_vector *spans = sweep->spans;
	uint32_t owner =
		sweep->open_count ? (uint32_t)sweep->open[sweep->open_count - 1]->owner : CW_NONE;

	if (spans->count && spans->items[spans->count - 1].start == address)
		spans->count--;
	if (!spans->count || spans->items[spans->count - 1].owner != owner)
		spans->items[spans->count++] = (struct cw_span){ address, owner };
}

static void close_until(struct sweep *sweep, uint64_t address)
{
	while (sweep->open_count && sweep->open[sweep->open_count - 1]->end <= address) {
		uint64_t end = sweep->open[sweep->open_count - 1]->end;
		while (sweep->open_count && sweep->open[sweep->open_count - 1]->end <= end)
			sweep->open_count--;
		mark(sweep, end);
	}
}

static bool beats(const struct sweep *sweep, uint64_t owner, uint64_t other)
{
	return sweep->winner == CW_LOWEST_OWNER_WINS ? owner < other : owner > other;
}

static void open_range(struct sweep *sweep, const struct cw_owned_range *range)
{
	size_t place = sweep->open_count;

	for (; place && beats(sweep, sweep->open[place - 1]->owner, range->owner); place--)
		if (sweep->open[place - 1]->end >= range->end)
			return;
	if (sweep->open_count == MAX_OPEN)
		return;
	memmove(&sweep->open[place + 1], &sweep->open[place],
		(sweep->open_count - place) * sizeof(sweep->open[0]));
	sweep->open[place] = range;
	sweep->open_count++;
	mark(sweep, range->start);
}

bool cw_flatten_ranges(cw_owned_range_vector *ranges, enum cw_winner winner, cw_span_vector *spans)
{
	struct sweep sweep = { .spans = spans, .winner = winner };

	spans->count = 0;
	if (!cw_vector_sort_by_key(ranges) || !cw_vector_reserve(spans, 2 * ranges->count))
		return false;
	CW_EACH (range, *ranges) {
		close_until(&sweep, range->start);
		if (range->start < range->end)
			open_range(&sweep, range);
	}
	close_until(&sweep, UINT64_MAX);
	return true;
}
