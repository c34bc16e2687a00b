/*
 * Tells a member of a null object from a small integer that was used as a pointer. Both give a low
 * address, so the evidence is in the code: the member's offset is a constant that was added to 0.
 */
#pragma once

#include "analysis/cause/faults/fault.h"

bool cw_is_through_null(const struct cw_fault *fault, int64_t *ret_offset);
