/* A walked stack, with the frames that the report lists for it. */
#pragma once

#include "unwinders/walker.h"

struct cw_traced_thread {
	const struct cw_thread *thread;
	struct cw_stack stack;
	struct cw_report_thread *listed;
};
