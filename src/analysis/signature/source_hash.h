/*
 * Tells apart the functions that a compiler or a macro has only numbered, as a number moves when
 * another is added. A frame's line is hashed with those that enclose it, such as a test's title.
 */
#pragma once

#include "analysis/trace.h"

/* Sets `source_hash` in the crashed thread, where the source of the build is at hand. */
void cw_hash_sources(struct cw_report *report, struct cw_space *space,
		     const struct cw_trace_options *options);
