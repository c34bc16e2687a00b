/* Finds the parts of the standard library's classes. */
#pragma once

#include "values/value.h"

/* As cw_member_at, but of one of libc++'s compressed pairs it gives the first half. */
struct cw_typed_value cw_cxx_part(struct cw_typed_value whole, const char *paths);
/* The base, direct or not, whose name begins so and does not go on with a digit. */
struct cw_typed_value cw_cxx_base(struct cw_typed_value whole, const char *prefix);
struct cw_typed_value cw_cxx_tuple_element(struct cw_typed_value tuple, unsigned index);
