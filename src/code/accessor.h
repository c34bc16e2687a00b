/* What a function of one argument would return, worked out from its code and the dump. */
#pragma once

#include "code/context.h"

/*
 * The function may take decisions, and may build its result in memory that the dump holds: what it
 * would store there is taken to be stored already. Where its paths disagree, `caller` may settle
 * it: the registers, or NULL, of a frame that has made this very call and may still hold the
 * result.
 */
bool cw_call_accessor(struct cw_code_context *code, uint64_t function, uint64_t argument,
		      const struct cw_regs *caller, uint64_t *ret);
