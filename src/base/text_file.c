#include "base/text_file.h"

#include "base/text_scan.h"
#include "base/vector.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

enum {
	READ_STEP = 1 << 16,
	MAX_TEXT_SIZE = 1 << 30,
};

struct cw_bytes cw_skip_byte_order_mark(struct cw_bytes text)
{
	cw_take_prefix(&text, CW_BYTE_ORDER_MARK);
	return text;
}

bool cw_is_utf16(struct cw_bytes text)
{
	return cw_take_prefix(&text, "\xff\xfe") || cw_take_prefix(&text, "\xfe\xff");
}

static bool convert_utf16(struct cw_bytes *text, struct cw_arena *arena)
{
	size_t room = 2 * text->size;
	char *start = CW_NEW(arena, char, room), *in = (char *)text->data, *out = start;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (converter == (iconv_t)-1)
		return false;

	bool done = start && iconv(converter, &in, &text->size, &out, &room) != (size_t)-1;
	iconv_close(converter);
	*text = (struct cw_bytes){ (uint8_t *)start, (size_t)(out - start) };
	return done;
}

char *cw_decode_text(struct cw_bytes text, const char *name, struct cw_arena *arena,
		     struct cw_error *error)
{
	char *copy = NULL;

	text = cw_skip_byte_order_mark(text);
	if (cw_is_utf16(text) && !convert_utf16(&text, arena))
		cw_error_set(error, CW_NOT_A_DUMP, "%s is not valid UTF-16 text", name);
	else if (text.size && memchr(text.data, '\0', text.size))
		cw_error_set(error, CW_NOT_A_DUMP,
			     "%s is not UTF-8 text, nor UTF-16 with a byte-order mark: it holds a "
			     "NUL byte",
			     name);
	else
		copy = cw_arena_strndup(arena, text.size ? (const char *)text.data : "", text.size);
	return cw_check_memory(error) ? copy : NULL;
}

static char *read_stream(FILE *stream, const char *name, struct cw_arena *arena,
			 struct cw_error *error)
{
	CW_VECTOR(uint8_t) bytes = { 0 };
	char *text = NULL;

	while (!feof(stream) && !ferror(stream) && bytes.count <= MAX_TEXT_SIZE &&
	       cw_vector_reserve(&bytes, READ_STEP))
		bytes.count += fread(bytes.items + bytes.count, 1, READ_STEP, stream);
	if (ferror(stream))
		cw_error_set_errno(error, "cannot read %s", name);
	else if (bytes.count > MAX_TEXT_SIZE)
		cw_error_set(error, CW_USAGE, "%s is larger than 1 GiB", name);
	else if (!feof(stream))
		(void)cw_fail_memory(error);
	else
		text = cw_decode_text((struct cw_bytes){ bytes.items, bytes.count }, name, arena,
				      error);
	cw_vector_deinit(&bytes);
	return text;
}

char *cw_read_text_file(const char *path, struct cw_arena *arena, struct cw_error *error)
{
	if (strcmp(path, "-") == 0)
		return read_stream(stdin, "standard input", arena, error);

	FILE *stream = fopen(path, "re");
	if (!stream) {
		cw_error_set_errno(error, "cannot read %s", path);
		return NULL;
	}
	char *text = read_stream(stream, path, arena, error);
	fclose(stream);
	return text;
}
