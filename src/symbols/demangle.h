/* Raw symbols to the names that reports show. */
#pragma once

#include "base/arena.h"

/* Qualified, without parameters, return type, hash, symbol version or a clone's suffix. */
const char *cw_function_name(struct cw_arena *arena, const char *symbol);
/* A mangled C++ type, as std::type_info holds it. */
const char *cw_demangle_type(struct cw_arena *arena, const char *mangled);
/* Whether cw_function_name would return it as it is; false may also mean "perhaps". */
bool cw_is_plain_name(const char *symbol);
/* Whether the symbol looks like one in a mangling that libiberty knows. */
bool cw_is_mangled(const char *symbol);
/* Whether it also is in a form that the demangler is expected to know in full. */
bool cw_demangles(const char *symbol);
