/* Entry values: an argument that its function has lost may still be known at the call. */
#pragma once

#include "values/activation.h"

/* Evaluates an attribute's expression, which may ask for entry values in its turn. */
typedef enum cw_presence cw_compute_fn(const struct cw_activation *frame,
				       Dwarf_Attribute *attribute, uint64_t *ret);

/* What the caller passed in that register or, if it is not NULL, for that parameter. */
bool cw_entry_value(const struct cw_activation *frame, uint64_t dwarf_register,
		    Dwarf_Die *parameter, cw_compute_fn *compute, uint64_t *ret);
