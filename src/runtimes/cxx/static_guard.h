/* The guard that lets one thread initialize a function's static variable. */
#pragma once

#include "runtimes/waiter.h"

bool cw_waits_for_static_guard(struct cw_waiter *waiter);
