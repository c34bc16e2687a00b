/* The sysroot and the program that the caller named may lie where the owner cannot reach them. */
#pragma once

#include "modules/space.h"

struct cw_lent_paths {
	int sysroot, exe;
};

/* Before the sandbox: opens them as paths, which gives no right to read them. */
struct cw_lent_paths cw_lend_paths(const struct cw_search_options *search);
/* Inside it: names those that are now out of reach by their descriptors. */
void cw_use_lent_paths(struct cw_lent_paths lent, struct cw_search_options *search,
		       struct cw_arena *arena);
const char *cw_descriptor_path(struct cw_arena *arena, int fd);
