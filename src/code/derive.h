/* The rules that the code alone suggests for a pc, best first. */
#pragma once

#include "code/forward.h"

struct cw_derived {
	struct cw_rule rule;
	enum cw_confidence confidence;
};

/* They live as long as the context. NULL when memory runs out. */
struct cw_code_rules *cw_code_rules_create(struct cw_code_context *code, struct cw_goal goal);
/* The rule of that rank, or NULL past the last. They are derived when first asked for. */
const struct cw_derived *cw_derived_rule(struct cw_code_context *code, struct cw_code_rules *rules,
					 size_t rank);
