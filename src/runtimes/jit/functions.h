/* Functions that were compiled at run time. A later one may take the place of an earlier one. */
#pragma once

#include "base/util.h"
#include "base/vector.h"

struct cw_jit_function {
	struct cw_range range;
	struct cw_bytes name; /* borrowed */
	size_t age;           /* the order in which they were added */
	uint64_t reach;       /* the highest end of this one and those that start before it */
};

typedef CW_VECTOR(struct cw_jit_function) cw_jit_functions;

void cw_jit_add(cw_jit_functions *functions, uint64_t start, uint64_t size, struct cw_bytes name);
/* Call it after the last addition. */
void cw_jit_sort(cw_jit_functions *functions);
/* The latest that holds the address; NULL if none does. */
const struct cw_jit_function *cw_jit_function_at(const cw_jit_functions *functions,
						 uint64_t address);
