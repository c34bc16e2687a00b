#pragma once

#include "analysis/trace.h"

/* Fills the report's `values`, as the first thread sees them. `chosen` is its frame, or NULL. */
void cw_print_expressions(struct cw_analysis *analysis, const struct cw_frame *chosen);
