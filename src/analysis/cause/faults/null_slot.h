/* Finds where the target of a call to address 0 came from, by running the code before it again. */
#pragma once

#include "analysis/cause/faults/fault.h"

/* The word of a module from which a call, or its callee's tail call, loaded a null target; or 0. */
uint64_t cw_find_null_slot(const struct cw_fault *fault);
