/* Calls that keep no calling convention: pc thunks, stack probes and millicode. */
#pragma once

#include "code/paths.h"

/* Whether the call only fetches the pc into a register. */
bool cw_is_pc_thunk(struct cw_code_context *code, struct cw_value target);
/* Whether the call is a helper's, which need not keep the ABI's alignment or its link register. */
bool cw_is_helper_call(struct cw_code_context *code, const struct cw_path *path);
/* Does to the path's registers what the callee does, if it is a helper. */
void cw_run_helper(struct cw_code_context *code, struct cw_path *path, const struct cw_insn *call,
		   uint64_t return_address);
