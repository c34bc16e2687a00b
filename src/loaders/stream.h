/* The source for a compressed or piped dump: one pass, no temporary copy, bounded memory. */
#pragma once

#include "loaders/source.h"

struct cw_stream_input {
	struct cw_source *file; /* taken over, on failure too; NULL for a pipe */
	int pipe;               /* borrowed until the source's `finish` */
	size_t budget;          /* bytes that a pass may keep */
	struct cw_progress progress;
	struct cw_warnings *warnings;
};

/* `*compression` becomes a name such as "zstd", valid until `finish`, or NULL. */
bool cw_source_from_stream(const struct cw_stream_input *input, struct cw_source **ret,
			   const char **compression, struct cw_error *error);
