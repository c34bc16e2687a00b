/* The directory that holds the indexes. Anything in it may be deleted at any time. */
#pragma once

#include "symbols/index/write.h"

/* The place of one module's index. */
struct cw_cache_slot {
	const char *directory, *path;
	uint64_t key;                /* changes with any of the files that the index is made from */
	struct cw_file_watch *watch; /* of those files, and of the index */
};

/* `directory` is NULL for the user's own. False, with the reason, if there can be no index. */
bool cw_cache_slot(struct cw_space *space, struct cw_module *module, const char *directory,
		   struct cw_arena *arena, struct cw_cache_slot *ret, struct cw_error *error);

/* Writes the index, and drops those used least recently until the directory is within its bound. */
bool cw_cache_store(const struct cw_cache_slot *slot, const struct cw_index_content *content,
		    struct cw_error *error);

/*
 * For builders that can do without: a descriptor to close after storing, or -1 if another process
 * is at it, if the directory cannot be written, or if this index has proved too large for it.
 */
int cw_cache_claim(const struct cw_cache_slot *slot);
