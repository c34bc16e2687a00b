/*
 * Bounds-checked reading in the target's byte order. Failure is sticky: read a whole record, then
 * test `failed` once. A failed read yields 0 and leaves `pos` alone, so loops must test `failed`.
 */
#pragma once

#include "base/util.h"

#include <endian.h>
#include <string.h>

struct cw_cursor {
	const uint8_t *data;
	size_t size, pos;
	bool big_endian, failed;
};

/* The unsigned number in `width` (1 to 8) bytes, which the caller knows to be there. */
static inline uint64_t cw_load(const uint8_t *bytes, size_t width, bool big_endian)
{
	uint64_t value = 0;

	if (width == 8) {
		memcpy(&value, bytes, 8);
		return big_endian ? be64toh(value) : le64toh(value);
	}
	if (width == 4) {
		uint32_t half;
		memcpy(&half, bytes, 4);
		return big_endian ? be32toh(half) : le32toh(half);
	}
	for (size_t i = 0; i < width; i++)
		value = value << 8 | bytes[big_endian ? i : width - 1 - i];
	return value;
}

static inline void cw_store(uint8_t *bytes, size_t width, bool big_endian, uint64_t value)
{
	for (size_t i = 0; i < width; i++, value >>= 8)
		bytes[big_endian ? width - 1 - i : i] = (uint8_t)value;
}

static inline struct cw_cursor cw_cursor_over(struct cw_bytes bytes, bool big_endian)
{
	return (struct cw_cursor){ .data = bytes.data,
				   .size = bytes.size,
				   .big_endian = big_endian };
}

static inline size_t cw_cursor_left(const struct cw_cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->pos;
}

static inline void cw_cursor_seek(struct cw_cursor *cursor, uint64_t pos)
{
	if (pos > cursor->size)
		cursor->failed = true;
	if (!cursor->failed)
		cursor->pos = (size_t)pos;
}

static inline struct cw_bytes cw_take_bytes(struct cw_cursor *cursor, uint64_t size)
{
	if (size > cw_cursor_left(cursor))
		cursor->failed = true;
	if (cursor->failed || !size)
		return (struct cw_bytes){ 0 };
	cursor->pos += (size_t)size;
	return (struct cw_bytes){ cursor->data + cursor->pos - size, (size_t)size };
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cw_take(struct cw_cursor *cursor, size_t width)
{
	struct cw_bytes bytes = cw_take_bytes(cursor, width);

	return bytes.data ? cw_load(bytes.data, width, cursor->big_endian) : 0;
}

static inline int64_t cw_take_signed(struct cw_cursor *cursor, size_t width)
{
	return cw_sign_extend(cw_take(cursor, width), (unsigned)width * 8);
}

static inline uint64_t cw_take_at(struct cw_cursor *cursor, uint64_t pos, size_t width)
{
	cw_cursor_seek(cursor, pos);
	return cw_take(cursor, width);
}

/* A cursor over the next `size` bytes; it starts out failed if they are not there. */
struct cw_cursor cw_take_cursor(struct cw_cursor *cursor, uint64_t size);
uint64_t cw_take_uleb(struct cw_cursor *cursor);
int64_t cw_take_sleb(struct cw_cursor *cursor);
/* A NUL-terminated string, borrowed from the data; "" on failure. */
const char *cw_take_string(struct cw_cursor *cursor);
