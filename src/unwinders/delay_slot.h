/* Threads that stopped in a delay slot or past a trap, where the pc does not say what is next. */
#pragma once

#include "unwinders/method.h"

/* Whether the pc follows a trap that has just gone off, and so may lie outside its function. */
bool cw_is_past_trap(struct cw_unwinder *unwinder, const struct cw_step *frame);
/* The frame as it was at the branch or the trap, built in `room`; else the frame itself. */
const struct cw_step *cw_before_delay_slot(struct cw_unwinder *unwinder,
					   const struct cw_step *frame, struct cw_step *room);
/* A return that pops the frame cannot be taken back, but then only its caller's state is left. */
cw_step_fn cw_step_finished_return;
