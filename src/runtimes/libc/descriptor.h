/* glibc's `struct pthread`, found by its layout, so that no symbol is needed. */
#pragma once

#include "modules/space.h"

enum {
	CW_MAX_TID = 1 << 22
};

/* Whether the address is that of a descriptor's tid. */
bool cw_is_descriptor_tid(struct cw_space *space, uint64_t address);
/* The tid in the descriptor that a pthread_t points to: 0 if its thread has exited. */
bool cw_descriptor_tid(struct cw_space *space, uint64_t descriptor, uint32_t *ret);
/* The tid in the thread's own descriptor; 0 if that is not found. */
uint32_t cw_libc_inner_tid(struct cw_space *space, const struct cw_thread *thread);
