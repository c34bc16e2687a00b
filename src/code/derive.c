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
	struct cw_goal goal;
	bool in_module;
	const struct cw_derived *items[STAGES];
	size_t count;
	enum stage next_stage;
};

static enum cw_confidence from_entry(struct cw_code_context *code, struct cw_goal goal,
				     uint64_t usable, struct cw_rule *ret)
{
	struct cw_function_entry function;

	if (!cw_code_begin(code))
		return CW_NO_RULE;

	enum cw_confidence confidence = cw_find_function_entry(code, goal, &function);
	return confidence != CW_NO_RULE &&
			       cw_rule_from_state(code->arch, &function.arrival, usable, ret)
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

static void run_stage(struct cw_code_context *code, struct cw_code_rules *rules)
{
	const struct cw_arch *arch = code->arch;
	enum stage stage = rules->next_stage++;
	struct cw_derived derived = { .confidence = CW_NO_RULE };

	if (stage == FROM_RETURN)
		derived.confidence = cw_rule_from_return(code, rules->goal, 0, &derived.rule);
	else if (stage == FROM_ENTRY && rules->in_module)
		derived.confidence = from_entry(code, rules->goal, ~UINT64_C(0), &derived.rule);
	else if (stage == FROM_ENTRY_BY_SP && rules->in_module && !uses_only_sp(arch, rules))
		derived.confidence = from_entry(code, rules->goal, CW_BIT(arch->sp), &derived.rule);
	else if (stage >= FROM_SECOND_RETURN && rules->count)
		derived.confidence = cw_rule_from_return(
			code, rules->goal, stage - FROM_SECOND_RETURN + 1, &derived.rule);
	if (derived.confidence == CW_NO_RULE)
		return;
	if (stage > FROM_ENTRY)
		derived.confidence = stage == FROM_ENTRY_BY_SP
					     ? CW_MIN(derived.confidence, CW_LIKELY)
					     : CW_GUESSED;

	const struct cw_derived *kept = cw_arena_copy(&code->arena, &derived, 1, sizeof(derived));
	if (!kept)
		return;
	rules->items[rules->count++] = kept;
	if (stage == FROM_ENTRY && rules->count == 2 &&
	    kept->confidence > rules->items[0]->confidence) {
		rules->items[1] = rules->items[0];
		rules->items[0] = kept;
	}
}

struct cw_code_rules *cw_code_rules_create(struct cw_code_context *code, struct cw_goal goal)
{
	uint64_t address = cw_plain_pc(code->arch, goal.pc) - !goal.interrupted;
	struct cw_code_rules rules = { .goal = goal,
				       .in_module = cw_space_module_at(code->space, address) };

	return cw_arena_copy(&code->arena, &rules, 1, sizeof(rules));
}

const struct cw_derived *cw_derived_rule(struct cw_code_context *code, struct cw_code_rules *rules,
					 size_t rank)
{
	while (rules->next_stage < STAGES) {
		/* The first two stages compete, unless the first is sure. */
		bool is_contested = rules->next_stage == FROM_ENTRY && rules->count &&
				    rules->items[0]->confidence != CW_SURE;
		if (rank < rules->count && !is_contested)
			break;
		run_stage(code, rules);
	}
	return rank < rules->count ? rules->items[rank] : NULL;
}
