/* What each kind of decoder has in common, and provides. */
#pragma once

#include "base/vector.h"
#include "loaders/io/decoder.h"

enum {
	CW_DECODER_BLOCK = 128 << 10
};

/* Each kind's state begins with this. */
struct cw_decoder {
	/* Returns the next block, or nothing at the end. It may note damage and return a last one.
	 */
	struct cw_bytes (*decode)(struct cw_decoder *decoder);
	const char *(*next_member)(struct cw_decoder *decoder); /* archives only */
	void (*deinit)(struct cw_decoder *decoder);             /* optional */
	const char *compression;
	bool has_checksums;

	struct cw_decoder *below, *bottom;
	struct cw_route route;
	struct cw_bytes pending; /* decoded, and not yet consumed */
	CW_VECTOR(uint8_t) head; /* holds `pending` where a peek has joined blocks */
	bool ended;
	struct cw_damage damage;
	uint64_t stack_total; /* in the bottom decoder: the bytes decoded by all above it */
};

/* Ends the decoder's bytes. Only the first damage is kept. */
__attribute__((format(printf, 4, 5))) void cw_decoder_fail(struct cw_decoder *decoder,
							   enum cw_code code, bool is_corrupt,
							   const char *format, ...);
/* Gives back the end of the block that cw_decoder_next has just returned. */
void cw_decoder_unread(struct cw_decoder *decoder, struct cw_bytes rest);
/* What follows a compressed stream may be padding, or another stream whose header is damaged. */
void cw_decoder_check_trailer(struct cw_decoder *decoder, struct cw_bytes trailer);

/* Each returns NULL on failure. */
struct cw_decoder *cw_gzip_decoder(struct cw_error *error);
struct cw_decoder *cw_apport_decoder(struct cw_error *error);
struct cw_decoder *cw_libarchive_decoder(enum cw_file_kind wrapping, struct cw_error *error);
