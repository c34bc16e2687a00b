/* The bytes that a text stands for, where it writes them as escapes or as numbers. */
#pragma once

#include "base/arena.h"

struct cw_decoded_text {
	const char *text;        /* a zero byte is a space here; NULL if nothing was encoded */
	struct cw_bytes *pieces; /* for each of its bytes, what stood for it */
};

/* Undoes the backslash escapes of C, Go, Python and JSON, and the percent signs of URLs. */
struct cw_decoded_text cw_decode_escapes(const char *text, struct cw_arena *arena);
/* The integers, hex strings and character literals alone, as the bytes that they need in memory. */
struct cw_decoded_text cw_decode_numbers(const char *text, bool big_endian, struct cw_arena *arena);
/* What stood for a part of the decoded text. */
struct cw_bytes cw_encoded_form(const struct cw_decoded_text *decoded, struct cw_bytes part);
