/* The shortest end of each source file's path that tells it from the others. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

/* A zeroed set is empty. The paths must outlive it. */
struct cw_source_names {
	struct cw_map by_ending, added;
};

/* `path` may be NULL. */
void cw_add_source(struct cw_source_names *names, const char *path);
/* "store.c:8" or "parser/mod.rs:305", printable; "" for no path. `names` may be NULL. */
const char *cw_source_phrase(struct cw_arena *arena, const struct cw_source_names *names,
			     const char *path, uint32_t line);
void cw_source_names_deinit(struct cw_source_names *names);
