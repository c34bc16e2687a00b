#include "unwinders/search/scan.h"

#include "code/call_site.h"
#include "code/reach.h"
#include "unwinders/apply_rule.h"
#include "unwinders/judge.h"
#include "unwinders/search/stack_words.h"

enum {
	MAX_CALLEES = 200
};

static bool finds_call_to(struct cw_unwinder *unwinder, uint64_t entry, const struct cw_rule *rule,
			  const struct cw_step *frame, struct cw_step *caller)
{
	struct cw_call_site call;

	return cw_rule_apply(unwinder, rule, frame, caller) == CW_PROPOSED &&
	       cw_judge(unwinder, frame, caller) == CW_SOUND &&
	       cw_call_before(unwinder->code, caller->regs.value[unwinder->arch->pc], &call) &&
	       call.callee == entry;
}

static bool step_from_entry(struct cw_unwinder *unwinder, uint64_t entry,
			    const struct cw_step *frame, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_approach approach = {
		.code = unwinder->code, .goal = { frame->regs.value[arch->pc], frame->interrupted }
	};
	/* The frame pointer may have been overwritten. */
	const uint64_t usable[] = { frame->regs.known, CW_BIT(arch->sp) };
	struct cw_rule rule;

	if (cw_approach_once(&approach, entry, CW_WHOLE_FUNCTION) != CW_REACHED)
		return false;
	for (size_t i = 0; i < CW_COUNT(usable); i++)
		if (cw_rule_from_state(arch, &approach.arrival, usable[i], &rule) &&
		    finds_call_to(unwinder, entry, &rule, frame, caller))
			return true;
	return false;
}

enum cw_outcome cw_step_scan(struct cw_unwinder *unwinder, const struct cw_step *frame,
			     struct cw_step *caller)
{
	const struct cw_point *point = cw_point_of(unwinder, frame);
	struct cw_stack_words words;
	struct cw_map tried = { 0 };
	struct cw_call_site call;
	bool found = false;

	if (!point || !point->is_code ||
	    !cw_has_code_bytes(unwinder->code, point->pc - !point->interrupted))
		return CW_NO_ANSWER;
	cw_stack_words_init(&words, unwinder, frame);
	while (!found && tried.count < MAX_CALLEES && cw_stack_words_next(&words) &&
	       cw_code_begin(unwinder->code)) {
		if (!cw_call_before(unwinder->code, words.point->pc, &call) || !call.callee ||
		    cw_map_get(&tried, call.callee))
			continue;
		if (!cw_map_put(&tried, call.callee, words.point))
			break;
		found = step_from_entry(unwinder, call.callee, frame, caller);
	}
	cw_map_deinit(&tried);
	return found ? CW_PROPOSED : CW_NO_ANSWER;
}
