/*
 * One pass over a file or a pipe. Decoders stack: each takes one wrapping, such as gzip or tar, off
 * the bytes of the one below.
 */
#pragma once

#include "loaders/io/file_kind.h"
#include "loaders/io/source.h"

enum {
	CW_MAX_WRAPPINGS = 8,
	CW_DECODER_BLOCK = 128 << 10,
};

/* Why a decoder's bytes ended early, or cannot be trusted. */
struct cw_damage {
	enum cw_code code; /* CW_OK if there is none */
	bool is_corrupt;   /* the bytes that did come may be wrong; if not, they are only cut off */
	char text[200];
};

/* How a decoder was reached, for another pass over the same bytes. */
struct cw_route {
	size_t count;
	struct {
		enum cw_file_kind wrapping;
		uint64_t member; /* of an archive, counted from 1 */
	} steps[CW_MAX_WRAPPINGS];
};

/* Each kind's state begins with this. */
struct cw_decoder {
	/* The next block, or nothing at the end. It may note damage and return a last one. */
	struct cw_bytes (*decode)(struct cw_decoder *decoder);
	const char *(*next_member)(struct cw_decoder *decoder); /* archives only */
	void (*deinit)(struct cw_decoder *decoder);             /* optional */
	const char *compression; /* "zstd"; NULL unless it decompresses */
	bool has_checksums;

	struct cw_decoder *below, *bottom;
	struct cw_route route;
	struct cw_bytes pending; /* decoded, and not yet consumed */
	CW_VECTOR(uint8_t) head; /* holds `pending` where a peek has joined blocks */
	bool ended;
	struct cw_damage damage;
	uint64_t stack_total; /* in the bottom decoder: the bytes decoded by all above it */
};

/* Reads `file` from its start or, if that is NULL, the descriptor `pipe`. Both are borrowed. */
bool cw_decoder_open(struct cw_source *file, int pipe, struct cw_decoder **ret,
		     struct cw_error *error);
/* Closes the decoders from `top` down to `kept`, which stays open; all of them if that is NULL. */
void cw_decoder_close(struct cw_decoder *top, const struct cw_decoder *kept);

/* The next bytes, valid until the next call; empty at the end. */
struct cw_bytes cw_decoder_next(struct cw_decoder *decoder);
/* At least `size` of them, or all that are left, without consuming any. */
struct cw_bytes cw_decoder_peek(struct cw_decoder *decoder, size_t size);
/* Moves an archive's decoder to its next regular file, and returns the name; NULL at the end. */
const char *cw_decoder_next_member(struct cw_decoder *archive);

/* Reads on to every checksum of the decoders from `top` down to `base`, both included. */
void cw_decoder_verify(struct cw_decoder *top, const struct cw_decoder *base);
/* What those decoders have met so far, traced to its cause. */
struct cw_damage cw_decoder_damage(const struct cw_decoder *top, const struct cw_decoder *base);

/* How many bytes of the file or pipe have been taken. */
uint64_t cw_decoder_consumed(const struct cw_decoder *decoder);

/* For the kinds of decoder. */

/* Ends the decoder's bytes. Only the first damage is kept. */
__attribute__((format(printf, 4, 5))) void cw_decoder_fail(struct cw_decoder *decoder,
							   enum cw_code code, bool is_corrupt,
							   const char *format, ...);
/* Gives back the end of the block that cw_decoder_next has just returned. */
void cw_decoder_unread(struct cw_decoder *decoder, struct cw_bytes rest);
/* What follows a compressed stream may be padding, or another stream whose header is damaged. */
void cw_decoder_check_trailer(struct cw_decoder *decoder, struct cw_bytes trailer);
