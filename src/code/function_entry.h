/* Finds the entry of the function that a pc lies in, and the state on the way from there. */
#pragma once

#include "code/reach.h"

struct cw_function_entry {
	uint64_t entry;
	struct cw_path arrival;
};

/* An analysis must have been begun. */
enum cw_confidence cw_find_function_entry(struct cw_code_context *code, struct cw_goal goal,
					  struct cw_function_entry *ret);
