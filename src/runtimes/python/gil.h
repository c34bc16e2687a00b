/* Who holds the global interpreter lock, and who waits for it. */
#pragma once

#include "runtimes/python/threads.h"
#include "runtimes/waiter.h"

/* The address of the holder's thread state; 0 if the lock is free. */
uint64_t cw_python_gil_holder(struct cw_python *python, uint64_t gil);
bool cw_python_waits_for_gil(struct cw_python *python, const struct cw_traced_thread *thread,
			     uint64_t gil);
/* The runtime's `waits`. */
bool cw_python_explain_wait(struct cw_waiter *waiter);
