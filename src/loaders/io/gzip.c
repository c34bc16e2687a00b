#include "loaders/io/gzip.h"

#include <isa-l/igzip_lib.h>

struct gzip {
	struct cw_decoder decoder;
	struct inflate_state state;
	/* Left to isal_inflate, a header that spans two blocks would be misread. */
	struct isal_gzip_header header;
	bool in_header;
	uint8_t block[CW_DECODER_BLOCK];
};

static void begin_member(struct gzip *gzip)
{
	isal_inflate_init(&gzip->state);
	gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
	gzip->header = (struct isal_gzip_header){ 0 };
	gzip->in_header = true;
}

static void end_member(struct gzip *gzip)
{
	struct cw_bytes rest = cw_decoder_peek(gzip->decoder.below, CW_HEAD_SIZE);

	if (rest.size >= 2 && rest.data[0] == 0x1f && rest.data[1] == 0x8b) {
		begin_member(gzip);
		return;
	}
	cw_decoder_check_trailer(&gzip->decoder, rest);
	gzip->decoder.ended = true;
}

/* Returns how many bytes it has put in the block. */
static size_t inflate_some(struct gzip *gzip)
{
	struct inflate_state *state = &gzip->state;
	struct cw_bytes input = cw_decoder_next(gzip->decoder.below);
	uint32_t offered = (uint32_t)CW_MIN(input.size, UINT32_MAX);

	state->next_in = (uint8_t *)input.data;
	state->avail_in = offered;
	state->next_out = gzip->block;
	state->avail_out = sizeof(gzip->block);

	int status = ISAL_END_INPUT;
	bool was_in_header = gzip->in_header;
	if (!was_in_header)
		status = isal_inflate(state);
	else if (input.size)
		status = isal_read_gzip_header(state, &gzip->header);
	gzip->in_header &= status != ISAL_DECOMP_OK;

	size_t used = offered - state->avail_in, size = sizeof(gzip->block) - state->avail_out;
	if (input.size)
		cw_decoder_unread(gzip->decoder.below,
				  (struct cw_bytes){ input.data + used, input.size - used });
	if (status < 0)
		cw_decoder_fail(&gzip->decoder, CW_MALFORMED, true, "gzip: %s",
				status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum"
								  : "invalid data");
	else if (state->block_state == ISAL_BLOCK_FINISH)
		end_member(gzip);
	else if (!input.size && !size)
		cw_decoder_fail(&gzip->decoder, CW_MALFORMED, false, "gzip: the data ends early");
	return CW_MIN(size, sizeof(gzip->block));
}

static struct cw_bytes decode(struct cw_decoder *decoder)
{
	struct gzip *gzip = (struct gzip *)decoder;
	size_t size = 0;

	while (!size && !decoder->ended)
		size = inflate_some(gzip);
	return (struct cw_bytes){ gzip->block, size };
}

struct cw_decoder *cw_gzip_decoder(struct cw_error *error)
{
	struct gzip *gzip = cw_alloc(1, sizeof(*gzip));

	if (!gzip) {
		(void)cw_fail_memory(error);
		return NULL;
	}
	gzip->decoder = (struct cw_decoder){ .decode = decode,
					     .compression = "gzip",
					     .has_checksums = true };
	begin_member(gzip);
	return &gzip->decoder;
}
