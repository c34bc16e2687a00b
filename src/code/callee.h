/* What a call does to the path that crosses it, and whether it returns at all. */
#pragma once

#include "code/paths.h"

/* Those that an ordinary call leaves unknown. */
uint64_t cw_scratch_registers(const struct cw_arch *arch);
/* Takes a path that is `at_call` to the return address, unless the callee never returns. */
void cw_cross_call(struct cw_explorer *explorer, struct cw_path *path);
/* Analyses the callees that the path took to return. If it was wrong, a new search will know. */
bool cw_presumptions_hold(struct cw_explorer *explorer, const struct cw_path *path);
/* Where a call to this address really goes, past any stub; 0 if that is not known. */
uint64_t cw_callee_address(struct cw_code_context *code, uint64_t target);
/* Whether no path from this function's entry leaves it. */
bool cw_never_returns(struct cw_code_context *code, uint64_t entry);
