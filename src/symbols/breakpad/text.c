#include "symbols/breakpad/text.h"

#include "base/text_file.h"
#include "base/text_scan.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static bool has_lone_return(struct cw_bytes text)
{
	for (struct cw_bytes before; cw_take_until(&text, "\r", &before);)
		if (text.size && text.data[0] != '\n')
			return true;
	return false;
}

/* memchr passes over a large file several times as fast as memmem does. */
static bool has_no_break_space(struct cw_bytes text)
{
	return memchr(text.data, NO_BREAK_SPACE[0], text.size) &&
	       memmem(text.data, text.size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

struct cw_bytes cw_breakpad_plain_text(struct cw_bytes text, struct cw_arena *arena)
{
	if (cw_is_utf16(text)) {
		const char *decoded = cw_decode_text(text, "a .sym file", arena, NULL);
		text = cw_bytes_of(decoded ? decoded : "");
	}
	text = cw_skip_byte_order_mark(text);
	if (!text.size || (!has_lone_return(text) && !has_no_break_space(text)))
		return text;

	uint8_t *plain = CW_NEW(arena, uint8_t, text.size);
	size_t size = 0;
	while (plain && text.size) {
		if (cw_take_prefix(&text, NO_BREAK_SPACE)) {
			plain[size++] = ' ';
			continue;
		}
		plain[size++] = text.data[0] == '\r' ? '\n' : text.data[0];
		text = (struct cw_bytes){ text.data + 1, text.size - 1 };
	}
	return (struct cw_bytes){ plain, size };
}
