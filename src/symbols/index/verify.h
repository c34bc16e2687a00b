/*
 * Tables that are mapped from an index are too large to check on opening. Whoever reads one
 * verifies the bytes that an answer rests on; if they fail their checksum, the index counts as
 * damaged and the answer is worked out again without it. `index` is NULL where nothing needs
 * checking.
 */
#pragma once

#include "base/vector.h"

#include <string.h>

struct cw_index;

void cw_index_verify_bytes(struct cw_index *index, const void *bytes, size_t size);

/* Each of these returns what it was given. */
static inline const void *cw_verify_bytes(struct cw_index *index, const void *bytes, size_t size)
{
	if (index && size)
		cw_index_verify_bytes(index, bytes, size);
	return bytes;
}

static inline const char *cw_verify_text(struct cw_index *index, const char *text)
{
	return index ? cw_verify_bytes(index, text, strlen(text) + 1) : text;
}

#define cw_verify_item(index, item) \
	((__typeof__(item))cw_verify_bytes(index, item, sizeof(*(item))))

static inline bool cw_lies_between(const uint8_t *items, size_t count, size_t each, size_t low,
				   size_t high, uint64_t key)
{
	return high < count && *(const uint64_t *)(items + low * each) <= key &&
	       key < *(const uint64_t *)(items + high * each);
}

/*
 * As cw_find_floor. A search ends between two neighbours, and if those are sound, no damage on the
 * way mattered. `hint` is NULL or the position of an earlier result, which this one repositions:
 * keys that come in order are found sooner, and any other value does no harm.
 */
static inline const void *cw_verify_floor(struct cw_index *index, const void *items, size_t count,
					  size_t each, uint64_t key, size_t *hint)
{
	const size_t reach = 16;
	const uint8_t *start = items, *found;

	if (hint && cw_lies_between(start, count, each, *hint, *hint + reach, key)) {
		found = start + *hint * each;
		while (*(const uint64_t *)(found + each) <= key)
			found += each;
	} else {
		found = cw_find_floor(items, count, each, key);
	}

	size_t position = found ? (size_t)(found - start) / each : 0;
	if (hint)
		*hint = position;
	if (index && count)
		cw_index_verify_bytes(index, start + position * each,
				      CW_MIN(2, count - position) * each);
	return found;
}

#define cw_verified_floor(index, array, key, hint)                                       \
	((__typeof__((array).items))cw_verify_floor(index, (array).items, (array).count, \
						    sizeof(*(array).items), key, hint))
