/* Where the stacks and the environment lie in a process's memory. */
#pragma once

#include "dump/dump.h"

enum {
	CW_MAX_STARTUP_SIZE = 8 << 20 /* the kernel allows 6 MiB of arguments and environment */
};

/*
 * The stack from a stack pointer to its base, red zone included. Where that would be too much to
 * be a stack, as for a fiber's inside a heap, only the innermost part.
 */
struct cw_range cw_stack_in_use(struct cw_dump *dump, uint64_t sp);

/* What lies around the futex that the thread may be waiting on; empty if it cannot be. */
struct cw_range cw_awaited_memory(const struct cw_dump *dump, const struct cw_thread *thread);

/* The strings of the environment that the process was started with; empty if unknown. */
struct cw_range cw_environment_range(struct cw_dump *dump);
