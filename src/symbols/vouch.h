/*
 * Tables that are mapped from an index are too large to check on opening. Whoever reads one vouches
 * for the bytes that an answer rests on; if they fail their checksum, the index counts as damaged
 * and the answer is worked out again without it. `index` is NULL for a table that is from none.
 */
#pragma once

#include "base/vector.h"

#include <string.h>

struct cw_index;

void cw_index_vouch(struct cw_index *index, const void *bytes, size_t size);

/* Each of these returns what it was given. */
static inline const void *cw_vouch(struct cw_index *index, const void *bytes, size_t size)
{
	if (index && size)
		cw_index_vouch(index, bytes, size);
	return bytes;
}

static inline const char *cw_vouch_text(struct cw_index *index, const char *text)
{
	return index ? cw_vouch(index, text, strlen(text) + 1) : text;
}

#define cw_vouch_item(index, item) ((__typeof__(item))cw_vouch(index, item, sizeof(*(item))))

/* A bisection ends between two neighbours. If those are sound, no damage on the way mattered. */
static inline const void *cw_vouch_floor(struct cw_index *index, const void *items, size_t count,
					 size_t each, uint64_t key)
{
	const uint8_t *found = cw_find_floor(items, count, each, key);
	const uint8_t *first = found ? found : items;

	if (index && count) {
		size_t left = count * each - (size_t)(first - (const uint8_t *)items);
		cw_index_vouch(index, first, CW_MIN(2 * each, left));
	}
	return found;
}

#define cw_vouched_floor(index, array, key)                                             \
	((__typeof__((array).items))cw_vouch_floor(index, (array).items, (array).count, \
						   sizeof(*(array).items), key))
