/* Taking apart text that has no NUL at its end. Each function consumes the start of `text`. */
#pragma once

#include "base/util.h"

#include <string.h>

static inline struct cw_bytes cw_bytes_of(const char *string)
{
	return (struct cw_bytes){ (const uint8_t *)string, strlen(string) };
}

static inline bool cw_bytes_are(struct cw_bytes text, const char *string)
{
	return text.size == strlen(string) && (!text.size || !memcmp(text.data, string, text.size));
}

static inline bool cw_bytes_contain(struct cw_bytes text, const char *string)
{
	return text.size && memmem(text.data, text.size, string, strlen(string));
}

/* Without white space at either end. */
struct cw_bytes cw_trimmed(struct cw_bytes text);
/* The next line, trimmed; empty for a blank one, so loop on `text->size`. */
struct cw_bytes cw_take_line(struct cw_bytes *text);
/* The next word, and the white space around it; empty at the end. */
struct cw_bytes cw_take_word(struct cw_bytes *text);

/* These leave `text` alone if they return false. */
bool cw_take_prefix(struct cw_bytes *text, const char *prefix);
bool cw_take_suffix(struct cw_bytes *text, const char *suffix);
/* Consumes up to the end of the first `mark`; `before` gets what preceded it. */
bool cw_take_until(struct cw_bytes *text, const char *mark, struct cw_bytes *before);
/* A whole word of digits in base 10 or 16, the latter with or without "0x". */
bool cw_take_number(struct cw_bytes *text, unsigned base, uint64_t *ret);
