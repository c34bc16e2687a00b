#include "unwinders/chains/link.h"

#include "unwinders/apply_rule.h"
#include "unwinders/judge.h"
#include "unwinders/search/confirm.h"

enum cw_outcome cw_step_link(struct cw_unwinder *unwinder, const struct cw_step *frame,
			     struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_point *point = cw_point_of(unwinder, frame);
	struct cw_rule rule = {
		.cfa = { .kind = CW_VALUE,
			 .base = arch->sp,
			 .offset = arch->call_push + arch->cfa_offset },
		.return_address = { .kind = CW_VALUE, .base = arch->link },
		.same = arch->callee_saved,
	};

	if (!point || !frame->interrupted || point->is_code)
		return CW_NO_ANSWER;
	if (arch->call_push)
		rule.return_address = (struct cw_location){ .kind = CW_SAVED_AT, .base = arch->sp };

	enum cw_outcome outcome = cw_rule_apply(unwinder, &rule, frame, caller);
	if (outcome != CW_PROPOSED || cw_judge(unwinder, frame, caller) != CW_SOUND)
		return outcome;
	/* A return to that address, as after a smash, leaves some stale word in the same slot. */
	return cw_call_leads_to(unwinder, caller, frame) == CW_DISPROVEN ? CW_NO_ANSWER
									 : CW_PROPOSED;
}
