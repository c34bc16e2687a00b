#include "analysis/privacy/decoded_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* No piece stands for more bytes than its own length, so the text's size is room enough. */
struct decoder {
	char *text;
	struct cw_bytes *pieces;
	size_t count;
};

static bool start(struct decoder *decoder, const char *text, struct cw_arena *arena)
{
	size_t size = strlen(text);

	*decoder = (struct decoder){ CW_NEW(arena, char, size + 1),
				     CW_NEW(arena, struct cw_bytes, size) };
	return decoder->text && decoder->pieces;
}

static void put(struct decoder *decoder, uint8_t byte, const char *from, const char *end)
{
	decoder->pieces[decoder->count] =
		(struct cw_bytes){ (const uint8_t *)from, (size_t)(end - from) };
	decoder->text[decoder->count++] = (char)(byte ? byte : ' ');
}

/* NULL unless there are just so many digits. */
static const char *read_digits(const char *at, size_t count, int base, uint32_t *ret)
{
	char digits[sizeof(*ret) * 2 + 1] = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (base == 8 ? at[i] < '0' || at[i] > '7' : !isxdigit((unsigned char)at[i]))
			return NULL;
		digits[i] = at[i];
	}
	*ret = (uint32_t)strtoul(digits, NULL, base);
	return at + count;
}

/* Returns its end; NULL if no escape begins here. */
static const char *read_escape(const char *at, uint32_t *ret)
{
	static const char letters[] = "abfnrtv\\\"'/", meanings[] = "\a\b\f\n\r\t\v\\\"'/";

	if (*at == '%')
		return read_digits(at + 1, 2, 16, ret);
	if (*at != '\\' || !at[1])
		return NULL;

	const char *letter = strchr(letters, at[1]);
	if (letter) {
		*ret = (uint8_t)meanings[letter - letters];
		return at + 2;
	}
	if (strchr("xuU", at[1]))
		return read_digits(at + 2, at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : 8, 16, ret);
	return read_digits(at + 1, 3, 8, ret);
}

/* Returns the end of the character or the escape. */
static const char *put_character(struct decoder *decoder, const char *at)
{
	uint32_t code;
	const char *end = read_escape(at, &code);

	put(decoder, end ? (uint8_t)code : (uint8_t)*at, at, end ? end : at + 1);
	return end ? end : at + 1;
}

struct cw_decoded_text cw_decode_escapes(const char *text, struct cw_arena *arena)
{
	struct decoder decoder;

	if (!strpbrk(text, "\\%") || !start(&decoder, text, arena))
		return (struct cw_decoded_text){ 0 };
	while (*text)
		text = put_character(&decoder, text);
	return (struct cw_decoded_text){ decoder.text, decoder.pieces };
}

/* The bytes that only extend a number are left out, so wide characters read as narrow ones. */
static const char *put_integer(struct decoder *decoder, const char *at, bool big_endian)
{
	char *end;
	uint64_t value = strtoull(at, &end, at[0] == '0' && at[1] == 'x' ? 16 : 10);
	uint64_t significant = *at == '-' && value ? ~value : value;
	size_t size = 1;

	while (size < sizeof(value) && significant >> 8 * size)
		size++;
	for (size_t i = 0; i < size; i++)
		put(decoder, (uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i)), at, end);
	return end;
}

/* The length of a word of hex digits that is too long for an integer, or 0. */
static size_t hex_string_length(const char *at)
{
	enum {
		HEX_DIGITS = 16,
		DECIMAL_DIGITS = 20,
	};
	size_t length = strspn(at, "0123456789abcdefABCDEF");
	bool is_decimal = length <= DECIMAL_DIGITS && strspn(at, "0123456789") == length;

	return length < HEX_DIGITS || is_decimal ? 0 : length;
}

static const char *put_hex_string(struct decoder *decoder, const char *at)
{
	uint32_t byte;

	for (const char *end; (end = read_digits(at, 2, 16, &byte)); at = end)
		put(decoder, (uint8_t)byte, at, end);
	return at;
}

static bool is_character_literal(const char *at)
{
	if (*at != '\'' || !at[1])
		return false;

	const char *end = read_escape(at + 1, &(uint32_t){ 0 });
	return *(end ? end : at + 2) == '\'';
}

struct cw_decoded_text cw_decode_numbers(const char *text, bool big_endian, struct cw_arena *arena)
{
	struct decoder decoder;

	if (!strpbrk(text, "0123456789'") || !start(&decoder, text, arena))
		return (struct cw_decoded_text){ 0 };
	for (const char *at = text; *at;) {
		bool is_in_name = at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '_');

		if (!is_in_name && hex_string_length(at))
			at = put_hex_string(&decoder, at);
		else if (!is_in_name && isdigit((unsigned char)at[*at == '-']))
			at = put_integer(&decoder, at, big_endian);
		else if (is_character_literal(at))
			at = put_character(&decoder, at + 1) + 1;
		else
			at++;
	}
	return (struct cw_decoded_text){ decoder.text, decoder.pieces };
}

struct cw_bytes cw_encoded_form(const struct cw_decoded_text *decoded, struct cw_bytes part)
{
	const struct cw_bytes *first = decoded->pieces + ((const char *)part.data - decoded->text);
	const struct cw_bytes *last = first + part.size - 1;

	return (struct cw_bytes){ first->data, (size_t)(last->data + last->size - first->data) };
}
