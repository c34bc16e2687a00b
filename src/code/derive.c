#include "code/derive.h"

#include "code/function_entry.h"

enum stage {
	FROM_RETURN,
	FROM_ENTRY,
	FROM_ENTRY_BY_SP, /* for a frame whose frame pointer is lost */
	FROM_SECOND_RETURN,
	FROM_THIRD_RETURN,
	STAGES,
};

struct cw_code_rules {
	const struct cw_derived *items[STAGES];
	size_t count;
	enum stage next_stage;
};

static enum cw_confidence from_entry(struct cw_unwinder *unwinder, const struct cw_point *point,
				     uint64_t usable, struct cw_rule *ret)
{
	struct cw_function_entry origin;

	if (!cw_code_begin(unwinder))
		return CW_NO_RULE;

	enum cw_confidence confidence = cw_find_function_entry(
		unwinder, (struct cw_goal){ point->pc, point->interrupted }, &origin);
	return confidence != CW_NO_RULE &&
			       cw_rule_from_state(unwinder->arch, &origin.arrival, usable, ret)
		       ? confidence
		       : CW_NO_RULE;
}

static bool uses_only_sp(const struct cw_arch *arch, const struct cw_code_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		if (rules->items[i]->rule.cfa.base != arch->sp)
			return false;
	return true;
}

static void run_stage(struct cw_unwinder *unwinder, const struct cw_point *point,
		      struct cw_code_rules *rules)
{
	const struct cw_arch *arch = unwinder->arch;
	enum stage stage = rules->next_stage++;
	struct cw_derived derived = { .confidence = CW_NO_RULE };

	if (stage == FROM_RETURN)
		derived.confidence = cw_rule_from_return(unwinder, point, 0, &derived.rule);
	else if (stage == FROM_ENTRY && point->module)
		derived.confidence = from_entry(unwinder, point, ~UINT64_C(0), &derived.rule);
	else if (stage == FROM_ENTRY_BY_SP && point->module && !uses_only_sp(arch, rules))
		derived.confidence = from_entry(unwinder, point, CW_BIT(arch->sp), &derived.rule);
	else if (stage >= FROM_SECOND_RETURN && rules->count)
		derived.confidence = cw_rule_from_return(
			unwinder, point, stage - FROM_SECOND_RETURN + 1, &derived.rule);
	if (derived.confidence == CW_NO_RULE)
		return;
	if (stage > FROM_ENTRY)
		derived.confidence = stage == FROM_ENTRY_BY_SP
					     ? CW_MIN(derived.confidence, CW_LIKELY)
					     : CW_GUESSED;

	const struct cw_derived *kept =
		cw_arena_copy(&unwinder->arena, &derived, 1, sizeof(derived));
	if (!kept)
		return;
	rules->items[rules->count++] = kept;
	if (stage == FROM_ENTRY && rules->count == 2 &&
	    kept->confidence > rules->items[0]->confidence) {
		rules->items[1] = rules->items[0];
		rules->items[0] = kept;
	}
}

const struct cw_derived *cw_derived_rule(struct cw_unwinder *unwinder, struct cw_point *point,
					 size_t rank)
{
	if (!point->code_rules)
		point->code_rules = CW_NEW(&unwinder->arena, struct cw_code_rules, 1);

	struct cw_code_rules *rules = point->code_rules;
	if (!rules || !point->is_code)
		return NULL;
	while (rules->next_stage < STAGES) {
		/* The first two stages compete, unless the first is sure. */
		bool is_contested = rules->next_stage == FROM_ENTRY && rules->count &&
				    rules->items[0]->confidence != CW_SURE;
		if (rank < rules->count && !is_contested)
			break;
		run_stage(unwinder, point, rules);
	}
	return rank < rules->count ? rules->items[rank] : NULL;
}
