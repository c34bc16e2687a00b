/* One step of the walk: the methods propose in turn, until a caller is judged sound. */
#pragma once

#include "unwinders/point.h"

/* By rules and chains alone, with no search of the stack. */
enum cw_step_result cw_step_directly(struct cw_unwinder *unwinder, const struct cw_step *frame,
				     struct cw_step *caller);
/* By every means. False, with the reason in the stack's `stop`, if there is no caller. */
bool cw_step_out(struct cw_unwinder *unwinder, const struct cw_step *frame, struct cw_step *caller,
		 struct cw_stack *stack);
