/* Applies a rule to a frame's registers. */
#pragma once

#include "unwinders/method.h"

enum cw_outcome cw_rule_apply(struct cw_unwinder *unwinder, const struct cw_rule *rule,
			      const struct cw_step *frame, struct cw_step *caller);
