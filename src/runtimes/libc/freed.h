/* Whether glibc's allocator holds an address as free memory. */
#pragma once

#include "runtimes/evidence.h"

bool cw_find_freed_block(struct cw_evidence *evidence, uint64_t address, struct cw_heap_block *ret);
