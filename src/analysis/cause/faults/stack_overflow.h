/* Tells a stack overflow from other faults, and names the recursion behind it. */
#pragma once

#include "runtimes/evidence.h"

/* False, and nothing is concluded, if a fault at the address is no overflow. */
bool cw_explain_overflow(struct cw_evidence *evidence, uint64_t address, bool by_stack_register);
