/* One step of the walk: the methods propose in turn, until a caller is judged sound. */
#pragma once

#include "unwinders/point.h"

enum cw_step_result {
	CW_STEPPED,
	CW_AT_ENTRY, /* the frame is where its thread began */
	CW_AT_BASE,  /* it has no caller either, but its stack may be a fiber's */
	CW_AT_NULL,  /* its return address is 0, and nothing shows that its stack ends there */
	CW_CUT_OFF,  /* the caller lies beyond the dumped stack, so a search could only mislead */
	CW_LACKS_MEMORY,
	CW_BROKEN, /* the return address is not where a rule is sure that it should be */
	CW_STUCK,
};

/* By rules and chains alone. Searches of the stack use it to try out what they find. */
enum cw_step_result cw_step_directly(struct cw_unwinder *unwinder, const struct cw_step *frame,
				     struct cw_step *caller);
/* By every means. False, with the reason in the stack's `stop`, if there is no caller. */
bool cw_step_out(struct cw_unwinder *unwinder, const struct cw_step *frame, struct cw_step *caller,
		 struct cw_stack *stack);
