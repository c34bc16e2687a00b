#include "unwinders/by_code.h"

#include "unwinders/apply_rule.h"
#include "unwinders/chains/live_link.h"
#include "unwinders/judge.h"
#include "unwinders/outermost.h"
#include "unwinders/search/confirm.h"
#include "unwinders/search/trial.h"

/* A frame pointer that a callee overwrote misleads even a sure rule. */
static bool follows_bad_fp(struct cw_unwinder *unwinder, const struct cw_point *point,
			   const struct cw_rule *rule, const struct cw_step *frame,
			   const struct cw_step *caller)
{
	return point->module && rule->cfa.base == cw_arch_fp(unwinder->arch, point->pc) &&
	       cw_call_goes_elsewhere(unwinder, caller, frame, 0);
}

static bool is_confirmed(struct cw_unwinder *unwinder, enum cw_confidence confidence,
			 const struct cw_step *frame, const struct cw_step *caller)
{
	if (confidence == CW_SURE)
		return true;

	enum cw_proof proof = cw_call_leads_to(unwinder, caller, frame);
	if (proof != CW_UNPROVABLE)
		return proof == CW_PROVEN;
	if (confidence == CW_LIKELY)
		return true;

	/* A guess that passes over a leaf's caller leads to a chain that holds just as well. */
	uint64_t link;
	if (cw_link_is_live(unwinder, frame, &link) == CW_PROVEN &&
	    link != caller->regs.value[unwinder->arch->pc])
		return false;
	return cw_chain_holds(unwinder, caller, CW_FROM_RULE);
}

/* By the best rule that applies: no call made a fiber's base, so none can confirm it. */
static bool leads_to_fibers_base(struct cw_unwinder *unwinder, struct cw_point *point,
				 const struct cw_step *frame, struct cw_step *caller)
{
	const struct cw_derived *derived;

	for (size_t rank = 0; (derived = cw_point_code_rule(unwinder, point, rank)); rank++) {
		cw_step_reset(caller, CW_METHOD_CODE);
		if (derived->confidence < CW_LIKELY ||
		    cw_rule_apply(unwinder, &derived->rule, frame, caller) != CW_PROPOSED)
			continue;

		enum cw_judgement judgement = cw_judge(unwinder, frame, caller);
		/* A sure rule would have found the 0, had its frame pointer not been lost. */
		if (judgement == CW_NULL_CALLER)
			return rank &&
			       cw_point_code_rule(unwinder, point, 0)->confidence == CW_SURE;
		return judgement == CW_NOT_CALLED &&
		       cw_is_context_start(unwinder, caller->regs.value[unwinder->arch->pc]);
	}
	return false;
}

enum cw_outcome cw_step_code(struct cw_unwinder *unwinder, const struct cw_step *frame,
			     struct cw_step *caller)
{
	struct cw_point *point = cw_point_of(unwinder, frame);
	const struct cw_derived *derived,
		*first = point ? cw_point_code_rule(unwinder, point, 0) : NULL;
	bool was_misled = false;

	if (!first)
		return CW_NO_ANSWER;
	for (size_t rank = 0; (derived = cw_point_code_rule(unwinder, point, rank)); rank++) {
		cw_step_reset(caller, CW_METHOD_CODE);

		enum cw_outcome outcome = cw_rule_apply(unwinder, &derived->rule, frame, caller);
		if (outcome == CW_STACK_CUT_OFF)
			return outcome;
		if (outcome != CW_PROPOSED || cw_judge(unwinder, frame, caller) != CW_SOUND)
			continue;
		if (follows_bad_fp(unwinder, point, &derived->rule, frame, caller)) {
			was_misled |= !rank;
			continue;
		}

		/* Against a sure rule that found nothing, another must prove its case. */
		bool is_outranked = rank && first->confidence == CW_SURE &&
				    first->rule.cfa.base == derived->rule.cfa.base;
		if (is_confirmed(unwinder, is_outranked ? CW_GUESSED : derived->confidence, frame,
				 caller))
			return CW_PROPOSED;
	}

	if (point->module && leads_to_fibers_base(unwinder, point, frame, caller))
		return CW_PROPOSED;

	/* What a sure rule finds instead of a caller tells the walker why there is none. */
	cw_step_reset(caller, CW_METHOD_CODE);
	if (first->confidence != CW_SURE || !point->module || was_misled)
		return CW_NO_ANSWER;
	return cw_rule_apply(unwinder, &first->rule, frame, caller);
}
