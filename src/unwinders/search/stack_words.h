/* Goes outward along a stack, and yields each word that could be a return address. */
#pragma once

#include "unwinders/point.h"

struct cw_stack_words {
	struct cw_unwinder *unwinder;
	uint64_t next, left;
	uint64_t foreign_sp; /* the thread's whose stack comes next in the mapping; or 0 */
	/* The current find. */
	uint64_t slot; /* 0 for the link register, which comes first if it may be live */
	struct cw_point *point;
	uint64_t link;
};

void cw_stack_words_init(struct cw_stack_words *words, struct cw_unwinder *unwinder,
			 const struct cw_step *frame);
bool cw_stack_words_next(struct cw_stack_words *words);
