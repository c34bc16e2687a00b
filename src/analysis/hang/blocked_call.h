/* The system call that a thread is blocked in, from its registers. */
#pragma once

#include "arch/system_calls.h"
#include "base/map.h"
#include "runtimes/waiter.h"

/* Remembers what the code around each pc shows. Zero it, then set `space`. */
struct cw_call_reader {
	struct cw_space *space;
	struct cw_arena arena;
	struct cw_map sites;
};

/*
 * Sets the waiter's `futex` and `wait` to what the call at its origin shows, or leaves them empty.
 */
void cw_read_blocked_call(struct cw_call_reader *reader, struct cw_waiter *waiter);
void cw_call_reader_deinit(struct cw_call_reader *reader);
