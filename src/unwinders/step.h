/* One step of the walk: the methods propose in turn, and this alone judges. */
#pragma once

#include "unwinders/point.h"

/* Finds the frame's caller, or says why there is none. */
bool cw_step_out(struct cw_unwinder *unwinder, const struct cw_step *frame, struct cw_step *caller,
		 enum cw_stop *ret_stop);
