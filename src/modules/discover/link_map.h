/*
 * Finds modules where the dump names no files: from what the kernel told the program, and from the
 * list that the dynamic linker keeps for debuggers. The crash may have damaged that list.
 */
#pragma once

#include "modules/space.h"

void cw_discover_in_link_map(struct cw_space *space);
