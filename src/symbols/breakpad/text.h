/* A .sym file as editors, mail and other systems leave it. */
#pragma once

#include "base/arena.h"

/*
 * The text as UTF-8, with a line feed for each lone carriage return and a space for each
 * non-breaking one. It is copied only if that changes it. Empty when memory runs out.
 */
struct cw_bytes cw_breakpad_plain_text(struct cw_bytes text, struct cw_arena *arena);
