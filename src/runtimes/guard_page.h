/*
 * A guard page that madvise installed lies within its stack's writable mapping, and a dump holds it
 * as zeros. glibc guards the stacks of threads so from 2.42 on.
 */
#pragma once

#include "runtimes/evidence.h"

/* Whether the address is in a blank page at the far end of a stack. Other pages may look alike. */
bool cw_may_be_guard(const struct cw_evidence *evidence, uint64_t address);
/* The first address that the stack cannot grow to, if that lies within `reach` bytes of `sp`. */
bool cw_find_stack_limit(const struct cw_evidence *evidence, uint64_t sp, uint64_t reach,
			 uint64_t *ret);
