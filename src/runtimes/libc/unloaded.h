/*
 * Libraries that dlclose() has unmapped. glibc frees its `struct link_map` of one without clearing
 * it, so the library's name and extent stay in the heap until the block is used again.
 */
#pragma once

#include "runtimes/evidence.h"

bool cw_describe_unloaded(struct cw_evidence *evidence, uint64_t address,
			  struct cw_address_description *ret);
