/* Converts values as C's casts do, also where there is no debug information. */
#pragma once

#include "values/value.h"

/* C's own types and those of <stdint.h>, by a name such as "unsigned long". False for others. */
bool cw_find_basic_type(struct cw_value_context *context, const char *name, struct cw_type *ret);
/* An integer or a pointer that lies nowhere in the process. Void when memory runs out. */
struct cw_typed_value cw_typed_constant(struct cw_typed_value from, struct cw_type type,
					uint64_t number);
/* False if C has no such conversion. */
bool cw_cast(struct cw_typed_value *value, struct cw_type type);
