#include "analysis/recursion.h"

enum {
	MAX_LENGTH = 512
};

static bool is_same_call(const struct cw_stack_frame *a, const struct cw_stack_frame *b)
{
	return a->pc == b->pc && a->interrupted == b->interrupted && !a->gap && !b->gap;
}

struct cw_cycle cw_cycle_at(const struct cw_stack *stack, size_t first)
{
	const struct cw_stack_frame *frames = stack->frames.items + first;
	size_t left = stack->frames.count - first;
	struct cw_cycle best = { 0 };

	for (size_t length = 1; length <= MAX_LENGTH && length * CW_MIN_ROUNDS <= left; length++) {
		/* A longer cycle within the best one would end where it does. */
		if (length + best.length <= best.length * best.rounds)
			continue;

		size_t end = length;
		while (end < left && is_same_call(&frames[end], &frames[end - length]))
			end++;
		size_t rounds = end == length ? 1 : end / length;
		if (rounds >= CW_MIN_ROUNDS && rounds * length > best.rounds * best.length)
			best = (struct cw_cycle){ length, rounds };
	}
	return best;
}
