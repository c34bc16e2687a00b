#include "base/vector.h"

void *cw_vector_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t each)
{
	size_t wanted = CW_MAX(count + extra, count ? count * 2 + 8 : 1);
	void *moved = extra > SIZE_MAX / 4 - count ? NULL : reallocarray(items, wanted, each);

	if (!moved) {
		cw_note_out_of_memory();
		return items;
	}
	*capacity = wanted;
	return moved;
}

void *cw_find_floor(const void *items, size_t count, size_t each, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (*(const uint64_t *)((const char *)items + middle * each) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)items + (low - 1) * each : NULL;
}

int cw_compare_keys(const void *left, const void *right)
{
	return CW_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
