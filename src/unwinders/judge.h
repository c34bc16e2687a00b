/* The one test that every proposed caller must pass. */
#pragma once

#include "unwinders/point.h"

enum cw_judgement {
	CW_UNSOUND,
	CW_SOUND,
	CW_NOT_CALLED,  /* sound, except that no call precedes its pc */
	CW_NULL_CALLER, /* a return address of 0, with which many stacks end */
};

enum cw_judgement cw_judge(struct cw_unwinder *unwinder, const struct cw_step *frame,
			   const struct cw_step *caller);
