/* The store's files and directories, as its writer sees them. Those that fail leave errno set. */
#pragma once

#include "service/store/ledger.h"

#include <sys/types.h>

/* Waits for the lock; closing the result frees it. Only the caller's user can take it. */
int cw_lock_at(int directory, const char *name);
/* Replaces the file, whole or not at all, and syncs it. Hold the directory's lock. */
bool cw_replace_at(int directory, const char *name, struct cw_bytes content, mode_t mode);
/* Opens a directory of the store, and makes it first if need be. */
int cw_make_directory_at(int store, const char *name);
/* Lets one more user read the directory, and the files of mode 0640 that are made in it. */
bool cw_share_directory(int directory, uid_t reader);

typedef void cw_visit_fn(void *context, int directory, const char *name);
/* Calls `visit` for each name in the directory but "." and "..". */
void cw_visit_directory(int directory, cw_visit_fn *visit, void *context);
/* Deletes the directory's files. */
void cw_empty_directory(int directory);

/* Whether it is the name of a report or a dump. */
bool cw_is_crash_file(const char *name);
/* Gives each kept crash its sizes, and drops those whose report is gone. */
void cw_measure_kept(int directory, struct cw_ledger *ledger);
/* Deletes the reports and dumps that the ledger does not keep, and no other file. */
void cw_sweep(int directory, const struct cw_ledger *ledger);

/* What so many bytes take on disk, near enough. */
uint64_t cw_size_on_disk(uint64_t size);
/* What the directory itself takes, without its files. */
uint64_t cw_directory_size(int directory);
/* UINT64_MAX if the file system does not say. */
uint64_t cw_free_space(int directory);
