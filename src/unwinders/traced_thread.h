/* A walked stack, with the frames that the report lists for it. */
#pragma once

#include "unwinders/walker.h"

struct cw_cycle {
	size_t length, rounds; /* in physical frames; both 0 if there is no cycle */
	size_t listed;         /* the index of its first listed frame */
};

struct cw_traced_thread {
	const struct cw_thread *thread;
	struct cw_stack stack;
	struct cw_report_thread *listed;
	struct {
		struct cw_cycle *items;
		size_t count;
	} cycles; /* that were folded */
};
