#include "unwinders/search/trial.h"

#include "unwinders/outermost.h"
#include "unwinders/search/confirm.h"
#include "unwinders/search/stack_words.h"

enum {
	LINKS_TO_PROVE = 4,
	/* A chain that runs into code that we cannot read must have this many links proven. */
	LINKS_WITHOUT_END = 2,
	LONG_ENOUGH = 64,
};

/* Whether the module of `first` has no return address further out than `last`, but its entry's. */
static bool is_outermost_stretch(struct cw_unwinder *unwinder, const struct cw_step *first,
				 const struct cw_step *last)
{
	const struct cw_point *own = cw_point_of(unwinder, first);
	struct cw_stack_words words;

	cw_stack_words_init(&words, unwinder, last);
	for (int i = 0; own && i < LONG_ENOUGH; i++) {
		if (!cw_stack_words_next(&words))
			return true;
		if (words.point->module == own->module)
			return cw_is_thread_entry(unwinder, words.point);
	}
	return false;
}

/* A chain that stops short of the thread's entry needs a reason, and evidence of its own. */
static bool may_end_at(struct cw_unwinder *unwinder, const struct cw_step *first,
		       const struct cw_step *last, enum cw_step_result result, unsigned proven)
{
	const struct cw_point *point = cw_point_of(unwinder, last);

	if (!point)
		return false;
	if (result == CW_AT_BASE && unwinder->may_end_in_null && proven)
		return true;
	if (!point->module || cw_has_code_bytes(unwinder->code, point->pc - 1))
		return proven >= LINKS_WITHOUT_END &&
		       (!point->module || result == CW_CUT_OFF || result == CW_LACKS_MEMORY);
	/*
	 * Its file is missing. If that held the start-up code, often only a few frames are left,
	 * which is evidence enough where the sp was not guessed.
	 */
	bool is_outermost = is_outermost_stretch(unwinder, first, last);
	/* The program's own frames are seldom the last, and hide what its calls left behind. */
	unwinder->ends_in_lost_code = !is_outermost || point->module->is_main;
	return proven >= LINKS_WITHOUT_END ||
	       (unwinder->arch->call_push && (proven || is_outermost));
}

static bool is_on_foreign_stack(const struct cw_unwinder *unwinder, const struct cw_step *frame,
				const struct cw_step *caller)
{
	unsigned sp = unwinder->arch->sp;

	return unwinder->foreign_sp && !caller->changes_stack &&
	       (frame->regs.value[sp] < unwinder->foreign_sp) !=
		       (caller->regs.value[sp] < unwinder->foreign_sp);
}

/* By its code: a back chain's 0 says nothing where the sp was guessed. */
static bool is_entry(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	struct cw_point *point = cw_point_of(unwinder, frame);
	const struct cw_rule *rule = point ? cw_point_table_rule(unwinder, point) : NULL;

	return point && (cw_is_thread_entry(unwinder, point) || (rule && rule->is_outermost));
}

static bool follow_chain(struct cw_unwinder *unwinder, const struct cw_step *first,
			 enum cw_chain_start start)
{
	struct cw_step steps[2] = { *first };
	unsigned proven = 0;

	for (unsigned links = 0; links < LONG_ENOUGH; links++) {
		const struct cw_step *frame = &steps[links % 2];
		struct cw_step *caller = &steps[!(links % 2)];
		enum cw_step_result result = unwinder->step_directly(unwinder, frame, caller);

		unwinder->resuming_steps += start != CW_FROM_RULE;
		/* Where the sp had to be guessed, some guess will hit a stale way to the entry. */
		if (result == CW_AT_ENTRY)
			return proven || start != CW_FROM_GUESSED_SP ||
			       (!links && is_entry(unwinder, frame));
		/* A pointer to any function that never returns looks like a fiber's base. */
		if (frame->is_context_start)
			return proven;
		if (result != CW_STEPPED)
			return may_end_at(unwinder, first, frame, result, proven);
		if (start != CW_FROM_RULE && is_on_foreign_stack(unwinder, frame, caller))
			return false;
		if (links >= LINKS_TO_PROVE && proven >= LINKS_WITHOUT_END)
			continue;

		enum cw_proof proof = cw_call_leads_to(unwinder, caller, frame);
		if (proof == CW_DISPROVEN)
			return false;
		proven += proof == CW_PROVEN || caller->signal.kind;
	}
	return true;
}

bool cw_chain_holds(struct cw_unwinder *unwinder, const struct cw_step *first,
		    enum cw_chain_start start)
{
	/* A doubtful link inside a chain on trial stands or falls with the rest of it. */
	if (unwinder->is_trying_chain)
		return true;
	unwinder->is_trying_chain = true;
	unwinder->ends_in_lost_code = false;

	bool holds = follow_chain(unwinder, first, start);
	unwinder->is_trying_chain = false;
	return holds;
}
