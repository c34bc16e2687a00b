/* The store's files and folders, as its writer sees them. Those that fail leave errno set. */
#pragma once

#include "base/util.h"

#include <sys/types.h>

/* Waits for the lock; closing the result frees it. Only the caller's user can take it. */
int cw_lock_at(int folder, const char *name);
/* Replaces the file, whole or not at all, and on disk before it returns. Hold the folder's lock. */
bool cw_replace_at(int folder, const char *name, struct cw_bytes content, mode_t mode);
/* Opens a folder of the store, and makes it first if need be. */
int cw_make_folder_at(int store, const char *name);
/* Lets one more user read the folder, and the files of mode 0640 that are made in it. */
bool cw_share_folder(int folder, uid_t reader);

typedef bool cw_keep_fn(const void *context, const char *name);
/* Deletes the folder's files but those that `keep`, unless it is NULL, wants. */
void cw_sweep(int folder, cw_keep_fn *keep, const void *context);

/* What so many bytes take on disk, near enough. */
uint64_t cw_size_on_disk(uint64_t size);
/* UINT64_MAX if the file system does not say. */
uint64_t cw_free_space(int folder);
