/* Which block of glibc's heap was written past its end, over the header of the next. */
#pragma once

#include "runtimes/evidence.h"

bool cw_find_overrun_block(struct cw_evidence *evidence, struct cw_heap_block *ret);
