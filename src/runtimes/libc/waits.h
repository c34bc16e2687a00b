/* What a thread waits for in the C library. */
#pragma once

#include "runtimes/waiter.h"

bool cw_libc_waits(struct cw_waiter *waiter);
