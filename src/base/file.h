/* Opening files that a dump names, and writing files that appear whole or not at all. */
#pragma once

#include "base/error.h"
#include "base/util.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

enum {
	CW_HOST_ROOT = -1
};

/*
 * Opens `path` for reading if it is a regular file: a FIFO or a device is never opened. Unless
 * `root` is CW_HOST_ROOT it is a directory's descriptor, and the path and its symlinks resolve as
 * if that directory were "/". Returns a descriptor, or -1 with errno set (EINVAL: not a regular
 * file).
 */
int cw_open_regular(int root, const char *path);

/* Reads until `size`, the end of the file or an error; returns how much it got. */
size_t cw_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Like `mkdir -p`. False with errno set. */
bool cw_make_directories(const char *path, mode_t mode);

/* A file in the making, mode 0600. Write to `stream`, then commit or discard. */
struct cw_new_file {
	FILE *stream;
	char path[PATH_MAX];
	char draft[PATH_MAX]; /* its name meanwhile; empty while it has none */
};

bool cw_new_file_open(struct cw_new_file *file, const char *path, struct cw_error *error);
/* Puts the file in place, or reports any write that failed and discards it. */
bool cw_new_file_commit(struct cw_new_file *file, struct cw_error *error);
/* Harmless after a commit or a failed open. */
void cw_new_file_discard(struct cw_new_file *file);
