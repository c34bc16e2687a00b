/* A thread that stopped in a delay slot: its next instruction is not the one that follows. */
#pragma once

#include "unwinders/method.h"

/* The frame as it was at the branch, built in `room`; the frame itself if it is in no such slot. */
const struct cw_step *cw_before_delay_slot(struct cw_unwinder *unwinder,
					   const struct cw_step *frame, struct cw_step *room);
/* A return that pops the frame cannot be taken back, but then only its caller's state is left. */
cw_step_fn cw_step_finished_return;
