/* The part of a dump that its backtraces and its cause rest on. */
#pragma once

#include "analysis/trace.h"
#include "dump/copied_memory.h"

enum cw_excerpt_scope {
	/* Also what an analysis with more debug files may read: used stacks and small data. */
	CW_EXCERPT_GENEROUS,
	/* Only the bytes that this analysis read. */
	CW_EXCERPT_MINIMAL,
	/* As the generous one, in whole pages: elfutils misreads any other segment of a core. */
	CW_EXCERPT_WHOLE_PAGES,
	/* As the generous one, and where files are missing some of the heap; see reachable.h. */
	CW_EXCERPT_WITH_REACHABLE,
};

struct cw_excerpt {
	/*
	 * A dump of its own, which lists its modules and holds no environment values. Change its
	 * threads, paths or command line, and the bytes of `memory`, before writing it to leave
	 * more out.
	 */
	struct cw_dump *dump;
	struct cw_copied_memory *memory; /* the dump's */
	struct cw_report *report;        /* of the whole dump, with the options as given */
};

/* Analyses `whole`, which is not needed afterwards. Deinit the excerpt whatever the outcome. */
bool cw_excerpt_take(struct cw_dump *whole, const struct cw_trace_options *options,
		     enum cw_excerpt_scope scope, struct cw_excerpt *excerpt,
		     struct cw_error *error);
void cw_excerpt_deinit(struct cw_excerpt *excerpt);
