/* The standard library's locks. They record no holder, and only their functions tell them apart. */
#pragma once

#include "runtimes/waiter.h"

bool cw_rust_waits(struct cw_waiter *waiter);
