/* Second witnesses, for a caller that no sure rule found. */
#pragma once

#include "unwinders/point.h"

/* Whether the call before the caller's pc can have led to the frame's function. */
enum cw_proof cw_call_leads_to(struct cw_unwinder *unwinder, const struct cw_step *caller,
			       const struct cw_step *frame);
/* Whether the walk from this frame holds together, link by link, to the end of its stack. */
bool cw_chain_holds(struct cw_unwinder *unwinder, const struct cw_step *first);
