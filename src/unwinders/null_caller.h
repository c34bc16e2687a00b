/* A return address of 0 ends the stacks of many fibers, and is what an overrun of zeros leaves. */
#pragma once

#include "unwinders/point.h"

enum cw_null_caller {
	CW_NULL_IS_BASE,
	CW_NULL_UNEXPLAINED, /* what lies further out may be another fiber's stack */
	CW_NULL_HIDES_FRAMES,
	CW_NULL_OVERWRITTEN, /* likewise, and nothing else explains it */
};

enum cw_null_caller cw_explain_null_caller(struct cw_unwinder *unwinder,
					   const struct cw_step *frame,
					   const struct cw_step *caller);
