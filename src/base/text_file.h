/* Text files that the user names: rules, lists and saved reports. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define CW_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Without the byte-order mark that some editors put before UTF-8. */
struct cw_bytes cw_skip_byte_order_mark(struct cw_bytes text);
/* Whether it starts with a byte-order mark of UTF-16, as PowerShell's `>` writes. */
bool cw_is_utf16(struct cw_bytes text);
/* As UTF-8 with no byte-order mark. `name` is the subject of an error's sentence. */
char *cw_decode_text(struct cw_bytes text, const char *name, struct cw_arena *arena,
		     struct cw_error *error);
/* The same for all of a file, which may be a pipe. "-" is standard input. */
char *cw_read_text_file(const char *path, struct cw_arena *arena, struct cw_error *error);
