/* One pass over a file or a pipe, decompressing it if it is compressed. */
#pragma once

#include "loaders/source.h"

struct cw_decoder;

/* Reads `file` from its start or, if that is NULL, the descriptor `pipe`. Both are borrowed. */
bool cw_decoder_open(struct cw_source *file, int pipe, struct cw_decoder **ret,
		     struct cw_error *error);
void cw_decoder_close(struct cw_decoder *decoder);

/* The next bytes, valid until the next call; empty at the end. */
struct cw_bytes cw_decoder_next(struct cw_decoder *decoder);
/* Why the end came early; NULL if it did not. */
const char *cw_decoder_problem(const struct cw_decoder *decoder);
/* "zstd"; NULL if the input is not compressed. */
const char *cw_decoder_compression(const struct cw_decoder *decoder);
/* How many bytes of the input it has taken. */
uint64_t cw_decoder_consumed(const struct cw_decoder *decoder);
