/* A minidump's strings are UTF-16. What cannot be converted becomes a question mark. */
#pragma once

#include "base/arena.h"

/* Both give nothing when memory runs out. */
char *cw_utf16_decode(struct cw_arena *arena, struct cw_bytes units, bool big_endian);
struct cw_bytes cw_utf16_encode(struct cw_arena *arena, const char *text, bool big_endian);
