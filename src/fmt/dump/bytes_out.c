#include "fmt/dump/bytes_out.h"

#include "base/cursor.h"
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

uint8_t *cw_put_zeros(struct cw_out *out, size_t size)
{
	if (!cw_vector_reserve(&out->bytes, size + 1) || !out->bytes.items)
		return NULL;
	out->bytes.count += size;
	return memset(out->bytes.items + out->bytes.count - size, 0, size);
}

void cw_put_bytes(struct cw_out *out, const void *data, size_t size)
{
	uint8_t *room = cw_put_zeros(out, size);

	if (room && size)
		memcpy(room, data, size);
}

void cw_put(struct cw_out *out, size_t width, uint64_t value)
{
	uint8_t *room = cw_put_zeros(out, width);

	if (room)
		cw_store(room, width, out->big_endian, value);
}

void cw_put_text(struct cw_out *out, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0) {
		cw_note_out_of_memory();
		return;
	}
	cw_put_bytes(out, text, (size_t)size);
	free(text);
}

void cw_put_padding(struct cw_out *out, size_t alignment)
{
	cw_put_zeros(out, -out->bytes.count % alignment);
}

void cw_patch(struct cw_out *out, size_t at, size_t width, uint64_t value)
{
	if (!cw_out_of_memory())
		cw_store(out->bytes.items + at, width, out->big_endian, value);
}
