#include "base/cursor.h"

struct cw_cursor cw_take_cursor(struct cw_cursor *cursor, uint64_t size)
{
	struct cw_cursor part = cw_cursor_over(cw_take_bytes(cursor, size), cursor->big_endian);

	part.failed = cursor->failed;
	return part;
}

static uint64_t take_leb(struct cw_cursor *cursor, unsigned *ret_bits)
{
	uint64_t value = 0, byte;
	unsigned bits = 0;

	do {
		byte = cw_take(cursor, 1);
		if (bits < 64) {
			value |= (byte & 0x7f) << bits;
			bits += 7;
		}
	} while (byte & 0x80);
	*ret_bits = CW_MIN(bits, 64);
	return cursor->failed ? 0 : value;
}

uint64_t cw_take_uleb(struct cw_cursor *cursor)
{
	unsigned bits;

	return take_leb(cursor, &bits);
}

int64_t cw_take_sleb(struct cw_cursor *cursor)
{
	unsigned bits;
	uint64_t value = take_leb(cursor, &bits);

	return cw_sign_extend(value, bits);
}

const char *cw_take_string(struct cw_cursor *cursor)
{
	size_t left = cw_cursor_left(cursor);
	const char *text = left ? (const char *)cursor->data + cursor->pos : "";

	cw_take_bytes(cursor, strnlen(text, left) + 1);
	return cursor->failed ? "" : text;
}
