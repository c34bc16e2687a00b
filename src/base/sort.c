#include "base/sort.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
};

static inline uint64_t key_of(const uint8_t *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

/* Items are a few words long, which is too short to be worth a call. */
static inline void copy_item(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t last = size - sizeof(uint64_t);

	for (size_t at = 0; at < last; at += sizeof(uint64_t))
		memcpy(to + at, from + at, sizeof(uint64_t));
	memcpy(to + last, from + last, sizeof(uint64_t));
}

/* One pass of a radix sort. */
static void distribute(const uint8_t *from, uint8_t *to, size_t size, size_t each, unsigned shift)
{
	size_t offsets[DIGITS] = { 0 };

	for (size_t at = 0; at < size; at += each)
		offsets[(key_of(from + at) >> shift) % DIGITS] += each;
	for (size_t digit = 0, offset = 0; digit < DIGITS; digit++) {
		size_t taken = offsets[digit];
		offsets[digit] = offset;
		offset += taken;
	}
	for (size_t at = 0; at < size; at += each) {
		size_t *offset = &offsets[(key_of(from + at) >> shift) % DIGITS];
		copy_item(to + *offset, from + at, each);
		*offset += each;
	}
}

bool cw_sort_by_key(void *items, size_t count, size_t each)
{
	uint8_t *from = items;
	size_t size = count * each;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t at = each; at < size; at += each) {
		varying |= key_of(from + at) ^ key_of(from);
		sorted &= key_of(from + at - each) <= key_of(from + at);
	}
	if (sorted)
		return true;

	uint8_t *spare = malloc(size);
	if (!spare)
		return cw_note_out_of_memory();
	uint8_t *to = spare;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		distribute(from, to, size, each, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		uint8_t *filled = to;
		to = from;
		from = filled;
	}
	if (from == spare)
		memcpy(items, spare, size);
	free(spare);
	return true;
}
