/* The rule for a pc, from what the code does between there and its return. */
#pragma once

#include "code/context.h"
#include "code/rule.h"

enum cw_confidence {
	CW_NO_RULE,
	CW_GUESSED, /* it needs confirmation */
	CW_LIKELY,  /* likewise, but no guess went into it */
	CW_SURE,
};

/* Passes over the first `skip` distinct rules that it finds. */
enum cw_confidence cw_rule_from_return(struct cw_code_context *code, struct cw_goal from,
				       size_t skip, struct cw_rule *ret);
