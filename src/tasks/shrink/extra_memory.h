/* What a later analysis with more files, or a debugger, may want beyond what was read so far. */
#pragma once

#include "analysis/trace.h"

typedef CW_VECTOR(const char *) cw_library_names;

/* Adds to `ranges`; false when memory runs out. */
bool cw_add_worth_keeping(struct cw_analysis *analysis, cw_ranges *ranges);
/* The paths in the dynamic linker's list, which gdb opens. They are copied into `arena`. */
bool cw_list_library_names(struct cw_analysis *analysis, cw_library_names *names,
			   struct cw_arena *arena);
