/* From the frames that a report lists to the calls that values are read from. */
#pragma once

#include "analysis/trace.h"
#include "values/variables.h"

/* It serves every thread in turn, so that what it has learnt of the code is kept. */
void cw_start_value_context(struct cw_analysis *analysis, struct cw_value_context *ret);
void cw_turn_to_thread(struct cw_value_context *context, const struct cw_traced_thread *thread);

struct cw_listed_call {
	struct cw_activation activation;
	struct cw_locals locals;
};

/* Of the thread that the context is turned to. False where there is no DWARF for the frame. */
bool cw_open_listed_call(struct cw_value_context *context, const struct cw_backtrace *frames,
			 size_t index, struct cw_listed_call *ret);
