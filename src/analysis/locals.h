#pragma once

#include "analysis/trace.h"

/* Adds the arguments and local variables to the thread's listed frames. */
void cw_read_variables(struct cw_analysis *analysis, const struct cw_traced_thread *thread);
