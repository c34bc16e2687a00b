/* Picks the backtrace up again beyond a frame that cannot be unwound. */
#pragma once

#include "unwinders/point.h"

/* `is_broken`: the frame's return address is lost, and so its caller is. */
bool cw_resume_walk(struct cw_unwinder *unwinder, const struct cw_step *frame, bool is_broken,
		    struct cw_step *caller);
/* The first frame of a chain that holds, within `reach` bytes beyond a caller whose pc is 0. */
bool cw_find_chain(struct cw_unwinder *unwinder, const struct cw_step *null_caller, uint64_t reach,
		   struct cw_step *ret);
