/*
 * One pass over a file or a pipe. Decoders stack: each takes one wrapping, such as gzip or tar, off
 * the bytes of the one below.
 */
#pragma once

#include "loaders/io/file_kind.h"
#include "loaders/io/source.h"

enum {
	CW_MAX_WRAPPINGS = 8
};

struct cw_decoder;

/* Reads `file` from its start or, if that is NULL, the descriptor `pipe`. Both are borrowed. */
bool cw_decoder_open(struct cw_source *file, int pipe, struct cw_decoder **ret,
		     struct cw_error *error);
/* Replaces `*top` with a decoder that takes this compression, archive or Apport report off it. */
bool cw_decoder_push(struct cw_decoder **top, enum cw_file_kind wrapping, struct cw_error *error);
/* Closes the decoders from `top` down to `kept`, which stays open; all of them if that is NULL. */
void cw_decoder_close(struct cw_decoder *top, const struct cw_decoder *kept);

/* The next bytes, valid until the next call; empty at the end. */
struct cw_bytes cw_decoder_next(struct cw_decoder *decoder);
/* At least `size` of them, or all that are left, without consuming any. */
struct cw_bytes cw_decoder_peek(struct cw_decoder *decoder, size_t size);
/* Moves an archive's decoder to its next regular file, and returns the name; NULL at the end. */
const char *cw_decoder_next_member(struct cw_decoder *archive);

/* Why a decoder's bytes ended early, or cannot be trusted. */
struct cw_damage {
	enum cw_code code; /* CW_OK if there is none */
	bool is_corrupt;   /* the bytes that did come may be wrong; if not, they are only cut off */
	char text[200];
};

/* Reads on to every checksum of the decoders from `top` down to `base`, both included. */
void cw_decoder_verify(struct cw_decoder *top, const struct cw_decoder *base);
/* What those decoders have met so far, traced to its cause. */
struct cw_damage cw_decoder_damage(const struct cw_decoder *top, const struct cw_decoder *base);

/* "zstd"; NULL unless the decoder decompresses. */
const char *cw_decoder_compression(const struct cw_decoder *decoder);
/* How many bytes of the file or pipe have been taken. */
uint64_t cw_decoder_consumed(const struct cw_decoder *decoder);

/* How a decoder was reached, for another pass over the same bytes. */
struct cw_route {
	size_t count;
	struct {
		enum cw_file_kind wrapping;
		uint64_t member; /* of an archive, counted from 1 */
	} steps[CW_MAX_WRAPPINGS];
};

struct cw_route cw_decoder_route(const struct cw_decoder *decoder);
/* NULL on failure. */
struct cw_decoder *cw_decoder_follow(struct cw_source *file, const struct cw_route *route);
