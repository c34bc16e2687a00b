/* An arena owns many allocations with one lifetime. A zeroed arena is ready; it is not locked. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>

struct cw_arena {
	struct cw_arena_block *newest;
	uint8_t *room;
	size_t room_left;
};

/* Zeroed room for `count` items, or NULL. */
void *cw_arena_alloc(struct cw_arena *arena, size_t count, size_t each);
#define CW_NEW(arena, type, count) ((type *)cw_arena_alloc(arena, count, sizeof(type)))

void *cw_arena_copy(struct cw_arena *arena, const void *items, size_t count, size_t each);
/* Both give NULL for a NULL `text`. */
char *cw_arena_strdup(struct cw_arena *arena, const char *text);
char *cw_arena_strndup(struct cw_arena *arena, const char *text, size_t limit);
__attribute__((format(printf, 2, 3))) char *cw_arena_printf(struct cw_arena *arena,
							    const char *format, ...);
__attribute__((format(printf, 2, 0))) char *cw_arena_vprintf(struct cw_arena *arena,
							     const char *format, va_list arguments);
/* Lower-case hexadecimal, as build ids are written. */
char *cw_arena_hex(struct cw_arena *arena, struct cw_bytes bytes);

void cw_arena_deinit(struct cw_arena *arena);
#define CW_SCOPED_ARENA(name) __attribute__((cleanup(cw_arena_deinit))) struct cw_arena name = { 0 }
