/* cw_open_input, for callers that take only a dump. */
#pragma once

#include "dump/dump.h"

struct cw_load_options {
	struct cw_progress progress;
	/* Bytes to keep of a compressed or piped dump in each pass over it; 0: 128 MiB. */
	size_t stream_budget;
	/* A wrong checksum is an error, not a warning: for results that carry no warnings. */
	bool refuse_corrupt;
};

/*
 * "-" is standard input. A file of another kind fails with CW_NOT_A_DUMP. Messages
 * leave out the path: the caller knows it.
 */
bool cw_load_dump(const char *path, const struct cw_load_options *options, struct cw_dump **ret,
		  struct cw_error *error);
/* The same from an open descriptor, which stays the caller's. `name` becomes the dump's path. */
bool cw_load_dump_fd(int fd, const char *name, const struct cw_load_options *options,
		     struct cw_dump **ret, struct cw_error *error);
/* The same from bytes, which are copied. */
bool cw_load_dump_bytes(struct cw_bytes bytes, const char *name,
			const struct cw_load_options *options, struct cw_dump **ret,
			struct cw_error *error);
