/* What a call does to the path that crosses it, and whether it returns at all. */
#pragma once

#include "code/explore.h"

/* The global-offset-table slot that `value` was loaded from, by the code at `address`. */
bool cw_slot_of(struct cw_unwinder *unwinder, uint64_t address, struct cw_value value,
		uint64_t *ret);
/* Those that an ordinary call leaves unknown. */
uint64_t cw_scratch_registers(const struct cw_arch *arch);
/* Takes a path that is `at_call` to the return address, unless the callee never returns. */
void cw_cross_call(struct cw_explorer *explorer, struct cw_path *path);
/* Analyses the callees that the path took to return. If it was wrong, a new search will know. */
bool cw_presumptions_hold(struct cw_explorer *explorer, const struct cw_path *path);
/* Whether the call only fetches the pc into a register. */
bool cw_is_pc_thunk(struct cw_unwinder *unwinder, struct cw_value target);
/* Whether the call is a helper's, which need not keep the ABI's alignment or its link register. */
bool cw_is_helper_call(struct cw_unwinder *unwinder, const struct cw_path *path);
/* Where a call to this address really goes, past any stub; 0 if that is not known. */
uint64_t cw_callee_address(struct cw_unwinder *unwinder, uint64_t target);
/* Whether no path from this function's entry leaves it. */
bool cw_never_returns(struct cw_unwinder *unwinder, uint64_t entry);
