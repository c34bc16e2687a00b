/* glibc's locks, known by the futex call that waits for each and by the memory around it. */
#pragma once

#include "runtimes/waiter.h"

/* Fills the wait if it is for one of glibc's objects. */
bool cw_glibc_waits(struct cw_waiter *waiter);
/* The owner of the priority-inheriting mutex at the address; 0 if that is none, or has none. */
uint32_t cw_inheriting_mutex_owner(const struct cw_waiter *waiter, uint64_t address);
/* The frame of the C library's that made the system call, which is the origin or its caller. */
const struct cw_stack_frame *cw_libc_calling_frame(const struct cw_evidence *evidence,
						   size_t *ret_depth);
