/* Who holds those of glibc's locks that have no field for it. */
#pragma once

#include "runtimes/waiter.h"

void cw_libc_deduce_holder(struct cw_waiter *waiter, const struct cw_waiter *all, size_t count);
