/* The rules that the code alone suggests for a pc, best first. */
#pragma once

#include "code/forward.h"

struct cw_derived {
	struct cw_rule rule;
	enum cw_confidence confidence;
};

/* The rule of that rank, or NULL past the last. They are derived when first asked for. */
const struct cw_derived *cw_derived_rule(struct cw_unwinder *unwinder, struct cw_point *point,
					 size_t rank);
