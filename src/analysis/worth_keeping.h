/* What a later analysis with more files, or a debugger, may want beyond what was read so far. */
#pragma once

#include "analysis/trace.h"

/* Adds to `ranges`; false when memory runs out. */
bool cw_add_worth_keeping(struct cw_analysis *analysis, cw_ranges *ranges);
