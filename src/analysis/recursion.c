#include "analysis/recursion.h"

enum {
	MAX_LENGTH = 512
};

struct cw_cycle cw_find_cycle(const uint32_t *keys, size_t count)
{
	struct cw_cycle best = { 0 };

	for (size_t length = 1; length <= MAX_LENGTH && length * CW_MIN_ROUNDS <= count; length++) {
		/* A longer cycle within the best one would end where it does. */
		if (length + best.length <= best.length * best.rounds)
			continue;

		size_t end = length;
		while (end < count && keys[end] && keys[end] == keys[end - length])
			end++;
		size_t rounds = end == length ? 1 : end / length;
		if (rounds >= CW_MIN_ROUNDS && rounds * length > best.rounds * best.length)
			best = (struct cw_cycle){ length, rounds };
	}
	return best;
}
