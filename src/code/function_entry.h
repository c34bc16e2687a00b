/* Finds the entry of the function that a pc lies in, and the state on the way from there. */
#pragma once

#include "code/reach.h"

struct cw_origin {
	uint64_t entry;
	struct cw_path arrival;
};

/* The code cache must have been begun. */
enum cw_confidence cw_trace_origin(struct cw_unwinder *unwinder, struct cw_goal goal,
				   struct cw_origin *ret);
