/* Second witnesses, for a caller that no sure rule found. */
#pragma once

#include "unwinders/point.h"

/* Whether the call before the caller's pc can have led to the frame's function. */
enum cw_proof cw_call_leads_to(struct cw_unwinder *unwinder, const struct cw_step *caller,
			       const struct cw_step *frame);

/*
 * A stricter disproof, enough to overrule a sure rule. It is quicker with the `entry` of the
 * frame's function, which may be 0.
 */
bool cw_call_goes_elsewhere(struct cw_unwinder *unwinder, const struct cw_step *caller,
			    const struct cw_step *frame, uint64_t entry);

/* How the first frame of a chain was found. */
enum cw_chain_start {
	CW_FROM_RULE,
	CW_FROM_SEARCH,     /* among the stack's words: the chain counts against `resuming_steps` */
	CW_FROM_GUESSED_SP, /* likewise, and that did not tell its sp */
};

/* Whether the walk from this frame holds together, link by link, to the end of its stack. */
bool cw_chain_holds(struct cw_unwinder *unwinder, const struct cw_step *first,
		    enum cw_chain_start start);
