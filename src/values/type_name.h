#pragma once

#include "base/arena.h"
#include "values/type.h"

/* The type as C would declare it, with its typedefs and qualifiers, to a bounded length. */
const char *cw_type_text(struct cw_type type, struct cw_arena *arena);
