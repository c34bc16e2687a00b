/* Arrays and strings, whose place and shape may be known only at run time. */
#pragma once

#include "values/value.h"

enum {
	CW_MAX_RANK = 8
};

struct cw_dimension {
	uint64_t count, stride;
};

struct cw_array {
	struct cw_typed_value first;
	struct cw_dimension dimensions[CW_MAX_RANK]; /* the slowest first */
	size_t rank;                                 /* 0 if the shape is not known */
	bool is_unbounded;                           /* as a flexible array member is */
};

enum cw_presence cw_as_array(struct cw_typed_value value, struct cw_array *ret);
/* `value[index]` as in C: of an array or a pointer, from 0, and with no check of the bounds. */
struct cw_typed_value cw_element(struct cw_typed_value value, uint64_t index);
