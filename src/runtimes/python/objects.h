/* Reads Python's objects. One that is not of the expected type sets `failed`. */
#pragma once

#include "runtimes/python/image.h"

/* A frame's references carry flags in their low bits. */
static inline uint64_t cw_python_untag(uint64_t reference)
{
	return reference & ~UINT64_C(3);
}

struct cw_python_type {
	const char *name;
	bool is_static; /* so its name is not just what a class chose to call itself */
	bool is_str;    /* or derived from it */
};

/* Never NULL. */
const struct cw_python_type *cw_python_type_of(struct cw_python *python, uint64_t object);
/* Whether the object is of the built-in type itself. */
bool cw_python_is(struct cw_python *python, uint64_t object, const char *type);

/* At most `limit` characters of a str, in UTF-8 and with a NUL after them. */
struct cw_bytes cw_python_str(struct cw_python *python, uint64_t object, size_t limit,
			      struct cw_arena *arena);
/* At most `limit` bytes of a bytes object. */
struct cw_bytes cw_python_bytes(struct cw_python *python, uint64_t object, size_t limit,
				struct cw_arena *arena);
