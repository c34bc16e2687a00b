/* Writes an object of a built-in type much as repr() would, within limits. */
#pragma once

#include "runtimes/python/image.h"

/* An object of any other type gives its type and its address. NULL when memory runs out. */
const char *cw_python_repr(struct cw_python *python, uint64_t object, struct cw_arena *arena);
