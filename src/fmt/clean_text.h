/* Text from a dump stays text, wherever it is shown. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

/*
 * Valid UTF-8 on one line, which no terminal acts on: other bytes, control characters and
 * direction overrides become C escapes. It may return `text` itself; NULL gives "".
 */
const char *cw_printable(struct cw_arena *arena, const char *text);

/* A JSON string in which each byte that is not UTF-8 is U+FFFD; NULL for NULL. */
json_t *cw_json_text(const char *text);
/* Like json_dumps, which garbles its text if memory runs out within a key. */
char *cw_json_encode(const json_t *value, size_t flags);

enum {
	CW_ADDRESS_SIZE = sizeof("0x") + 16
};

/* Both give "0x...". The text lies somewhere in `room`. */
const char *cw_format_address(char room[static CW_ADDRESS_SIZE], uint64_t address);
json_t *cw_json_address(uint64_t address);
