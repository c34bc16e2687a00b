/* The memory of a live process. A page is read once and kept, so all readers see the same. */
#pragma once

#include "dump/dump.h"

/*
 * Becomes the dump's memory, limited to its mappings as they are at each read. It takes over the
 * descriptors of /proc/PID/mem and of the root (0 if none). False when memory runs out.
 */
bool cw_live_memory_create(struct cw_dump *dump, int mem, int root);
/* Reads these addresses now, whatever was read of them before. */
void cw_live_memory_snapshot(struct cw_dump *dump, struct cw_range range);
