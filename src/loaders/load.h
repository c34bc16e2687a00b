/* For callers that want one crash: chooses it, and tells of an archive's others. */
#pragma once

#include "loaders/open.h"

/*
 * Of an archive, gives the first dump or bundle, or else the first report; its warnings name the
 * others. `ret` is empty to begin with, and stays so on failure.
 */
bool cw_open_input(const struct cw_input_request *request, struct cw_input *ret,
		   struct cw_error *error);

/*
 * Takes only a dump. "-" is standard input. A file of another kind fails with CW_NOT_A_DUMP.
 * Messages leave out the path: the caller knows it.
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
