/* Calls, jumps and returns to something that is not code. */
#pragma once

#include "analysis/cause/faults/fault.h"

/* The pc is not in code; the instruction would take it out of code. They always conclude. */
bool cw_explain_bad_pc(struct cw_fault *fault);
bool cw_explain_bad_transfer(struct cw_fault *fault);
