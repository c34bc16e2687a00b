/* Picks the trace up again beyond a frame that cannot be unwound. */
#pragma once

#include "unwinders/point.h"

/* `is_broken`: the frame's return address is lost, and so its caller is. */
bool cw_resume(struct cw_unwinder *unwinder, const struct cw_step *frame, bool is_broken,
	       struct cw_step *caller);
