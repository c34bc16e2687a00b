/* Which names a line of source mentions, to choose among variables that hold the same pointer. */
#pragma once

#include "base/arena.h"
#include "symbols/symbols.h"

/* The frame's line; empty if its file is not at hand. */
struct cw_bytes cw_line_of(const struct cw_source_frame *frame, struct cw_arena *arena);
/* As a variable: not as a member, nor in a comment or a string. */
bool cw_mentions(struct cw_bytes line, const char *name);
