/* Catches unwind tables that lie, as those of hand-written assembly may. */
#pragma once

#include "unwinders/point.h"

/* Whether the code shows that the caller which the frame's table gave is not its caller. */
bool cw_is_table_refuted(struct cw_unwinder *unwinder, const struct cw_step *frame,
			 const struct cw_step *caller);
