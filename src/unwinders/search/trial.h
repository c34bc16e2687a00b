/* Tries out a doubtful caller, by walking on from it. */
#pragma once

#include "unwinders/method.h"

/* How the first frame of a chain was found. */
enum cw_chain_start {
	CW_FROM_RULE,
	CW_FROM_SEARCH,     /* among the stack's words: the chain counts against `resuming_steps` */
	CW_FROM_GUESSED_SP, /* likewise, and that did not tell its sp */
};

/* Whether the walk from this frame holds together, link by link, to the end of its stack. */
bool cw_chain_holds(struct cw_unwinder *unwinder, const struct cw_step *first,
		    enum cw_chain_start start);
