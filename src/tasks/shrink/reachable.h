/* What a later analysis may need, where this one lacked the files that would have led it there. */
#pragma once

#include "analysis/trace.h"
#include "dump/ranges.h"

/*
 * If the crashed thread has a frame in a module without a file, adds the data of all such modules,
 * and a bounded part of the heap that it and the thread's stack lead to. The last words and an
 * exception in flight lie there. False when memory runs out.
 */
bool cw_add_reachable(struct cw_analysis *analysis, cw_ranges *ranges);
