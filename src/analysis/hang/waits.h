/* What each thread waits for, and who holds it. */
#pragma once

#include "analysis/trace.h"

/*
 * Fills each listed thread's `waits`. Every thread of the dump must be walked and listed.
 * Returns the index of the first thread's frame that waits, which may lie beneath a handler.
 */
size_t cw_find_waits(struct cw_analysis *analysis);
