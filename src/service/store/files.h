/* The store's files and folders, as its writer sees them. Those that fail leave errno set. */
#pragma once

#include "service/store/ledger.h"

#include <sys/types.h>

/* Waits for the lock; closing the result frees it. Only the caller's user can take it. */
int cw_lock_at(int folder, const char *name);
/* Replaces the file, whole or not at all, and on disk before it returns. Hold the folder's lock. */
bool cw_replace_at(int folder, const char *name, struct cw_bytes content, mode_t mode);
/* Opens a folder of the store, and makes it first if need be. */
int cw_make_folder_at(int store, const char *name);
/* Lets one more user read the folder, and the files of mode 0640 that are made in it. */
bool cw_share_folder(int folder, uid_t reader);

typedef void cw_visit_fn(void *context, int folder, const char *name);
/* Calls `visit` for each name in the folder but "." and "..". */
void cw_visit_folder(int folder, cw_visit_fn *visit, void *context);
/* Deletes the folder's files. */
void cw_empty_folder(int folder);

/* Whether it is the name of a report or a dump. */
bool cw_is_crash_file(const char *name);
/* Gives each kept crash its sizes, and drops those whose report is gone. */
void cw_measure_kept(int folder, struct cw_ledger *ledger);
/* Deletes the reports and dumps that the ledger does not keep, and no other file. */
void cw_sweep(int folder, const struct cw_ledger *ledger);

/* What so many bytes take on disk, near enough. */
uint64_t cw_size_on_disk(uint64_t size);
/* What the folder itself takes, without its files. */
uint64_t cw_folder_size(int folder);
/* UINT64_MAX if the file system does not say. */
uint64_t cw_free_space(int folder);
