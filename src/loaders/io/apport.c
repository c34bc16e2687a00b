#include "loaders/io/apport.h"

#include <string.h>

enum {
	NOT_A_DIGIT = 0xff,
};

struct apport {
	struct cw_decoder decoder;
	uint8_t digits[256];
	bool in_core, at_line_start;
	uint32_t bits;
	unsigned bit_count;
	uint8_t block[CW_DECODER_BLOCK];
};

static bool is_line_end(uint8_t byte)
{
	return byte == '\n' || byte == '\r';
}

static bool find_core(struct cw_decoder *text)
{
	static const char field[] = "\nCoreDump: base64";
	size_t matched = 0;

	for (struct cw_bytes block; (block = cw_decoder_next(text)).size;) {
		for (size_t i = 0; i < block.size; i++) {
			if (is_line_end(block.data[i]))
				matched = 1;
			else
				matched =
					block.data[i] == (uint8_t)field[matched] ? matched + 1 : 0;
			if (field[matched])
				continue;
			cw_decoder_unread(
				text, (struct cw_bytes){ block.data + i + 1, block.size - i - 1 });
			return true;
		}
	}
	return false;
}

/* Returns how many bytes it has put in the block. */
static size_t decode_some(struct apport *apport)
{
	struct cw_decoder *decoder = &apport->decoder;
	struct cw_bytes text = cw_decoder_next(decoder->below);
	size_t used = 0, size = 0;

	if (!text.size) {
		decoder->ended = true;
		return 0;
	}
	while (used < text.size && size < sizeof(apport->block) && !decoder->ended) {
		uint8_t byte = text.data[used++], digit = apport->digits[byte];
		bool is_blank = byte == ' ' || byte == '\t' || is_line_end(byte);

		if (apport->at_line_start && !is_blank) {
			decoder->ended = true; /* the next field */
		} else if (digit != NOT_A_DIGIT) {
			apport->bits = apport->bits << 6 | digit;
			apport->bit_count += 6;
		} else if (byte == '=') {
			apport->bit_count = 0;
		} else if (!is_blank) {
			cw_decoder_fail(decoder, CW_MALFORMED, false,
					"the CoreDump field has a character that is not base64");
		}
		if (apport->bit_count >= 8) {
			apport->bit_count -= 8;
			apport->block[size++] = (uint8_t)(apport->bits >> apport->bit_count);
		}
		apport->at_line_start = is_line_end(byte);
	}
	cw_decoder_unread(decoder->below, (struct cw_bytes){ text.data + used, text.size - used });
	return size;
}

static struct cw_bytes decode(struct cw_decoder *decoder)
{
	struct apport *apport = (struct apport *)decoder;
	size_t size = 0;

	if (!apport->in_core && !find_core(decoder->below))
		cw_decoder_fail(decoder, CW_NOT_A_DUMP, false,
				"not a dump: it is an Apport report with no CoreDump field");
	apport->in_core = true;
	while (!size && !decoder->ended)
		size = decode_some(apport);
	return (struct cw_bytes){ apport->block, size };
}

struct cw_decoder *cw_apport_decoder(struct cw_error *error)
{
	static const char alphabet[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	struct apport *apport = cw_alloc(1, sizeof(*apport));

	if (!apport) {
		(void)cw_fail_memory(error);
		return NULL;
	}
	apport->decoder.decode = decode;
	memset(apport->digits, NOT_A_DIGIT, sizeof(apport->digits));
	for (size_t i = 0; alphabet[i]; i++)
		apport->digits[(uint8_t)alphabet[i]] = (uint8_t)i;
	return &apport->decoder;
}
