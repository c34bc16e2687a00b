/* Whether a mutex serves as a semaphore: one thread locks it, and another unlocks it. */
#pragma once

#include "runtimes/waiter.h"

bool cw_libc_awaits_handover(const struct cw_waiter *waiter, const struct cw_waiter *all,
			     size_t count);
