/*
 * libdebuginfod returns ENOENT, and caches a miss, for any HTTP error and for most broken
 * connections. Only its verbose log tells those from a server that lacks the file.
 */
#pragma once

#include "base/arena.h"

/* What the log does not say is NULL. */
struct cw_download_log {
	const char *cache;   /* the directory */
	const char *failure; /* the first answer that was neither the file nor its absence */
};

/* Reads the log of one request, and passes it on to stderr if DEBUGINFOD_VERBOSE asks for it. */
struct cw_download_log cw_download_log_read(int fd, struct cw_arena *arena);
