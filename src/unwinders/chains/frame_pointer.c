#include "unwinders/chains/frame_pointer.h"

#include "unwinders/apply_rule.h"
#include "unwinders/judge.h"
#include "unwinders/search/confirm.h"
#include "unwinders/search/stack_words.h"

void cw_settle_sp(struct cw_unwinder *unwinder, const struct cw_frame_record *record,
		  struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_point *point = cw_point_of(unwinder, caller);
	const struct cw_rule *rule = point ? cw_point_table_rule(unwinder, point) : NULL;
	const struct cw_derived *derived =
		point && !rule ? cw_point_code_rule(unwinder, point, 0) : NULL;

	if (derived)
		rule = &derived->rule;
	if (!rule || rule->cfa.kind != CW_VALUE || rule->cfa.base != arch->sp ||
	    !(rule->described & CW_BIT(record->fp)))
		return;

	const struct cw_location *saved = &rule->regs[record->fp];
	uint64_t sp = caller->regs.value[record->fp] + (uint64_t)record->saved_fp -
		      (uint64_t)saved->offset - (uint64_t)rule->cfa.offset;
	if (saved->kind == CW_SAVED_AT && saved->base == CW_CFA &&
	    sp >= caller->regs.value[arch->sp])
		caller->regs.value[arch->sp] = sp;
}

static bool follow(struct cw_unwinder *unwinder, const struct cw_frame_record *record,
		   const struct cw_step *frame, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_rule rule = {
		.cfa = { .kind = CW_VALUE,
			 .base = record->fp,
			 .offset = record->caller_sp + arch->cfa_offset },
		.return_address = { .kind = CW_SAVED_AT,
				    .base = record->fp,
				    .offset = record->return_address },
	};

	cw_rule_set(&rule, record->fp,
		    (struct cw_location){
			    .kind = CW_SAVED_AT, .base = record->fp, .offset = record->saved_fp });
	cw_step_reset(caller, CW_METHOD_FP);
	/* The interpreters of JIT compilers make up return addresses. */
	caller->exceptions = CW_JIT_MAY_FOLLOW_NO_CALL;
	if (cw_rule_apply(unwinder, &rule, frame, caller) != CW_PROPOSED ||
	    cw_judge(unwinder, frame, caller) != CW_SOUND)
		return false;
	/* Where a target has several layouts, a wrong one takes a return address for the link. */
	if (record != arch->frame_records && cw_regs_has(&caller->regs, record->fp) &&
	    cw_space_is_code(unwinder->space, caller->regs.value[record->fp]))
		return false;
	caller->presumed = 0;
	if (record->caller_sp_is_bound && cw_regs_has(&caller->regs, record->fp))
		cw_settle_sp(unwinder, record, caller);
	return true;
}

/* A function that keeps no record leaves an older one in the register, and that skips frames. */
static bool may_skip_frames(struct cw_unwinder *unwinder, const struct cw_step *frame,
			    const struct cw_step *caller)
{
	struct cw_stack_words words;

	cw_stack_words_init(&words, unwinder, frame);
	return !cw_stack_words_next(&words) ||
	       words.point->pc != caller->regs.value[unwinder->arch->pc];
}

/* Such a function's own rule has failed by now, so the record is an older frame's. */
static bool returns_without_fp(struct cw_unwinder *unwinder, struct cw_point *point)
{
	const struct cw_derived *derived = cw_point_code_rule(unwinder, point, 0);

	return derived && derived->confidence == CW_SURE &&
	       derived->rule.cfa.base == unwinder->arch->sp;
}

static bool is_live(struct cw_unwinder *unwinder, struct cw_point *point,
		    const struct cw_step *frame, struct cw_step *caller)
{
	bool is_readable = unwinder->arch->decode &&
			   cw_has_code_bytes(unwinder->code, point->pc - !point->interrupted);

	/* A user who rules out the other methods relies on the chain. */
	if (!cw_method_allowed(unwinder, CW_METHOD_CODE))
		return true;
	/* So must we in JIT code, though not every JIT compiler keeps it in every frame. */
	if (!point->module) {
		caller->gap = returns_without_fp(unwinder, point);
		return true;
	}

	enum cw_proof proof = cw_call_leads_to(unwinder, caller, frame);
	if (proof != CW_UNPROVABLE)
		return proof == CW_PROVEN;
	if (!may_skip_frames(unwinder, frame, caller))
		return true;
	/* A runtime's own stubs lie in its file, yet belong to the chain of its JIT code. */
	const struct cw_point *next = cw_point_of(unwinder, caller);
	if (is_readable)
		return frame->method == CW_METHOD_FP || (next && !next->module);
	caller->doubtful = true;
	return true;
}

enum cw_outcome cw_step_frame_pointer(struct cw_unwinder *unwinder, const struct cw_step *frame,
				      struct cw_step *caller)
{
	struct cw_point *point = cw_point_of(unwinder, frame);

	if (!point || !point->is_code)
		return CW_NO_ANSWER;
	for (const struct cw_frame_record *record = unwinder->arch->frame_records;
	     record && record->fp != CW_NO_REG; record++)
		if (cw_regs_has(&frame->regs, record->fp) &&
		    follow(unwinder, record, frame, caller) &&
		    is_live(unwinder, point, frame, caller))
			return CW_PROPOSED;
	return CW_NO_ANSWER;
}
