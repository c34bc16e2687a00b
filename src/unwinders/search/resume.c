#include "unwinders/search/resume.h"

#include "code/call_site.h"
#include "code/prologue.h"
#include "unwinders/judge.h"
#include "unwinders/outermost.h"
#include "unwinders/search/confirm.h"
#include "unwinders/search/stack_words.h"
#include "unwinders/search/trial.h"

enum {
	MAX_CANDIDATES = 2000,
	/* Where calls push nothing: how far a caller's sp may lie from its return address. */
	INWARD = 176,
	OUTWARD = 2048,
	/* For a whole dump, and how many more for each thread. */
	MAX_STEPS = 1000 * 1000,
	STEPS_PER_WALK = 1000,
};

static bool may_try_more(struct cw_unwinder *unwinder)
{
	if (unwinder->resuming_steps < MAX_STEPS + unwinder->walks * STEPS_PER_WALK)
		return true;
	cw_warn(&unwinder->space->warnings,
		"searching the stacks took too long, so some traces end early: --thread searches "
		"one in full");
	return false;
}

static bool proposes(struct cw_unwinder *unwinder, const struct cw_step *frame, uint64_t pc,
		     uint64_t sp, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;

	unwinder->resuming_steps++;
	cw_step_reset(caller, CW_METHOD_SCAN);
	cw_regs_set(&caller->regs, arch->pc, pc);
	cw_regs_set(&caller->regs, arch->sp, sp - arch->stack_bias);
	return cw_judge(unwinder, frame, caller) == CW_SOUND;
}

/*
 * The chain may need a frame pointer, which the lost frames saved beside their return address, or
 * left as it is, or left as the last good frame saved it.
 */
static bool holds_with_some_fp(struct cw_unwinder *unwinder, const struct cw_step *frame,
			       uint64_t slot, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t *fp = &caller->regs.value[arch->fp], own = frame->regs.value[arch->fp];

	if (cw_chain_holds(unwinder, caller, CW_FROM_SEARCH))
		return true;
	caller->presumed = CW_BIT(arch->fp);
	if (cw_space_read_number(unwinder->space, slot - arch->word, arch->word, fp) &&
	    cw_chain_holds(unwinder, caller, CW_FROM_SEARCH))
		return true;
	if (!cw_regs_has(&frame->regs, arch->fp))
		return false;
	*fp = own;
	return cw_chain_holds(unwinder, caller, CW_FROM_SEARCH) ||
	       (cw_space_read_number(unwinder->space, own, arch->word, fp) &&
		cw_chain_holds(unwinder, caller, CW_FROM_SEARCH));
}

/* Finds the sp with which the chain from this return address holds. */
static bool starts_chain(struct cw_unwinder *unwinder, const struct cw_step *frame,
			 const struct cw_stack_words *words, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t pc = words->point->pc,
		 base = words->slot ? words->slot : frame->regs.value[arch->sp] + arch->stack_bias;
	int64_t outward = arch->stack_grows_up ? -1 : 1,
		unit = CW_MAX(arch->call_alignment, arch->stack_alignment);

	unwinder->foreign_sp = words->foreign_sp;
	if (arch->call_push)
		return proposes(unwinder, frame, pc, base + arch->call_push, caller) &&
		       holds_with_some_fp(unwinder, frame, words->slot, caller);
	/* A live link register of a leaf with no frame involves no guess at the sp. */
	if (!words->slot && proposes(unwinder, frame, pc, base, caller) &&
	    cw_chain_holds(unwinder, caller, CW_FROM_SEARCH))
		return true;
	for (int64_t distance = -INWARD / unit * unit; distance <= OUTWARD; distance += unit)
		if (proposes(unwinder, frame, pc,
			     (base & -(uint64_t)unit) + (uint64_t)(distance * outward), caller) &&
		    cw_chain_holds(unwinder, caller, CW_FROM_GUESSED_SP))
			return true;
	return false;
}

bool cw_find_chain(struct cw_unwinder *unwinder, const struct cw_step *null_caller, uint64_t reach,
		   struct cw_step *ret)
{
	struct cw_stack_words words;
	bool found = false;

	cw_stack_words_init(&words, unwinder, null_caller);
	words.left = CW_MIN(words.left, reach / unwinder->arch->word);
	unwinder->may_end_in_null = true;
	for (size_t tried = 0; !found && tried < MAX_CANDIDATES && cw_stack_words_next(&words) &&
			       may_try_more(unwinder);
	     tried++)
		found = words.point->module &&
			cw_has_code_bytes(unwinder->code, words.point->pc - 1) &&
			starts_chain(unwinder, null_caller, &words, ret);
	unwinder->may_end_in_null = false;
	return found;
}

/* Whether a call goes into a module whose code is not at hand, or through a slot that may. */
static bool calls_lost_code(struct cw_unwinder *unwinder, const struct cw_point *from)
{
	struct cw_call_site call;

	if (!cw_code_begin(unwinder->code) || !cw_call_before(unwinder->code, from->pc, &call))
		return false;
	return call.callee ? !cw_has_code_bytes(unwinder->code, call.callee)
			   : from->direct_callee != 0;
}

/* Code that we cannot analyse hides its frame's size: stale chains may lie within. */
static bool is_opaque(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	const struct cw_point *point = cw_point_of(unwinder, frame);

	return point && point->is_code &&
	       (!point->module || !unwinder->arch->decode ||
		!cw_has_code_bytes(unwinder->code, point->pc - 1));
}

enum demand {
	ANY_CALLER,
	POSSIBLE_CALLER, /* its call can have led straight to the frame */
};

static bool resume_at_chain(struct cw_unwinder *unwinder, const struct cw_step *frame,
			    enum demand demand, struct cw_step *caller)
{
	struct cw_stack_words words;

	if (unwinder->has_no_chain)
		return false;
	cw_stack_words_init(&words, unwinder, frame);
	for (size_t skipped = 0, tried = 0; tried < MAX_CANDIDATES && cw_stack_words_next(&words);
	     skipped++) {
		/* The link register may be stale, and what would tell may be what was cut off. */
		if (!words.slot && unwinder->space->dump->truncated)
			continue;
		if (!words.point->module || !cw_has_code_bytes(unwinder->code, words.point->pc - 1))
			continue;
		if (!may_try_more(unwinder))
			break;
		tried++;
		/* A stale chain within the frame would end at the frame's own zero. */
		unwinder->may_end_in_null =
			unwinder->zeroed_slot &&
			(words.slot > unwinder->zeroed_slot) != unwinder->arch->stack_grows_up &&
			!cw_is_on_threads_stack(unwinder, frame);

		bool holds = starts_chain(unwinder, frame, &words, caller);
		unwinder->may_end_in_null = false;
		if (!holds)
			continue;

		/* A finished call from missing code leaves such a chain, and nothing refutes it. */
		bool may_be_stale =
			unwinder->ends_in_lost_code && !calls_lost_code(unwinder, words.point);

		bool is_possible = cw_call_leads_to(unwinder, caller, frame) != CW_DISPROVEN;
		if (may_be_stale && !is_possible && is_opaque(unwinder, frame))
			continue;
		/* Any word that was passed over may have been a frame. */
		caller->gap = skipped || !is_possible;
		/* With a guessed sp and no known call, a stale word can join the true chain. */
		caller->doubtful =
			may_be_stale || (!unwinder->arch->call_push && demand == POSSIBLE_CALLER);
		caller->spreads_doubt = may_be_stale;
		if (is_possible || demand == ANY_CALLER)
			return true;
	}
	unwinder->has_no_chain = demand == ANY_CALLER;
	return false;
}

/* With no code bytes, all that can be said is that the word points into the body of a function. */
static bool resume_at_symbol(struct cw_unwinder *unwinder, const struct cw_step *frame,
			     struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_stack_words words;
	struct cw_symbol symbol;

	cw_stack_words_init(&words, unwinder, frame);
	for (size_t skipped = 0; skipped < MAX_CANDIDATES && cw_stack_words_next(&words);
	     skipped++) {
		uint64_t pc = cw_plain_pc(unwinder->arch, words.point->pc);
		uint64_t sp = words.slot ? words.slot + (arch->stack_grows_up ? 0 : arch->word)
					 : frame->regs.value[arch->sp] + arch->stack_bias;

		if (!words.point->module || words.point->follows_call != CW_UNPROVABLE)
			continue;
		/* The link register may be stale, and what would tell may be what was cut off. */
		if (!words.slot && unwinder->space->dump->truncated)
			continue;
		if (arch->call_push && sp % arch->call_alignment)
			continue;
		/* A function's start is a pointer to it, and no return address. */
		if (cw_symbols_at(unwinder->symbols, pc, &symbol)
			    ? symbol.range.start == pc
			    : arch->call_push && pc % CW_FUNCTION_ALIGNMENT == 0)
			continue;
		if (proposes(unwinder, frame, words.point->pc,
			     (sp + arch->stack_alignment - 1) & -(uint64_t)arch->stack_alignment,
			     caller)) {
			caller->doubtful = true;
			return true;
		}
	}
	return false;
}

bool cw_resume_walk(struct cw_unwinder *unwinder, const struct cw_step *frame, bool is_broken,
		    struct cw_step *caller)
{
	const struct cw_point *point = cw_point_of(unwinder, frame);

	if (!point)
		return false;

	if (is_opaque(unwinder, frame) && !is_broken &&
	    resume_at_chain(unwinder, frame, POSSIBLE_CALLER, caller))
		return true;
	if (resume_at_chain(unwinder, frame, ANY_CALLER, caller)) {
		/* A pc that is no code was returned to: `link` finds the caller of any other. */
		caller->gap |= is_broken || !point->is_code;
		return true;
	}
	return (is_opaque(unwinder, frame) || !point->is_code) &&
	       resume_at_symbol(unwinder, frame, caller);
}
