/* Confirms a caller that a heuristic found, by the call before its return address. */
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
