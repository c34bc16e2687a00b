/* The source for a compressed or piped dump: one pass, no temporary copy, bounded memory. */
#pragma once

#include "loaders/io/decoder.h"

struct cw_stream_input {
	struct cw_decoder *decoder; /* borrowed until the source's `finish` */
	struct cw_source *file;     /* beneath it, and shared for further passes; NULL for a pipe */
	size_t budget;              /* bytes that a pass may keep */
	struct cw_progress progress;
	struct cw_warnings *warnings;
};

bool cw_source_from_stream(const struct cw_stream_input *input, struct cw_source **ret,
			   struct cw_error *error);
