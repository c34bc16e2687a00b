/* The chain of frame records, where it can be shown to be this frame's, or nothing else is left. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_frame_pointer;
/* A record may lie anywhere in its frame, but the caller's own rule tells where its sp is. */
void cw_settle_sp(struct cw_unwinder *unwinder, const struct cw_frame_record *record,
		  struct cw_step *caller);
