/* What SIGSEGV and SIGBUS stand for, and bad accesses in particular. */
#pragma once

#include "analysis/cause/faults/fault.h"

/* It always concludes. */
bool cw_explain_memory_fault(struct cw_fault *fault);
