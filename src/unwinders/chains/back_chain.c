#include "unwinders/chains/back_chain.h"

#include "code/instructions.h"
#include "unwinders/apply_rule.h"
#include "unwinders/chains/live_link.h"
#include "unwinders/outermost.h"

enum {
	MAX_FUNCTION = 32 * 1024, /* how far back a prologue is sought */
	MAX_PROLOGUE = 32,        /* instructions from the saving of sp to that of the link */
	NEAR = 4096, /* with nothing else to go by, pcs further apart are in two functions */
};

/* The instruction's store of a register at sp + offset, or NULL. */
static const struct cw_op *store_at(const struct cw_arch *arch, const struct cw_insn *insn,
				    unsigned offset)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind == CW_OP_STORE && op->reg != CW_NO_REG && op->base == arch->sp &&
		    op->index == CW_NO_REG && op->constant == offset && op->size == arch->word)
			return op;
	return NULL;
}

static bool prologue_links(struct cw_unwinder *unwinder, const struct cw_back_chain *chain,
			   uint64_t address)
{
	for (int i = 0; i < MAX_PROLOGUE; i++) {
		const struct cw_insn *insn = cw_insn_at(unwinder->code, address);
		if (!insn || insn->flow == CW_FLOW_CALL)
			break;
		if (store_at(unwinder->arch, insn, chain->link))
			return true;
		address += insn->size;
	}
	return false;
}

/*
 * In a function that keeps no chain, the link's slot holds whatever was there before, which may
 * well be an older sp. The nearest prologue tells; without code there is nothing to ask.
 */
static bool is_kept(struct cw_unwinder *unwinder, const struct cw_back_chain *chain, uint64_t pc)
{
	const struct cw_arch *arch = unwinder->arch;

	if (!chain->is_optional || !cw_has_code_bytes(unwinder->code, pc - 1) ||
	    !cw_code_begin(unwinder->code))
		return true;
	for (uint64_t at = pc; pc - at < MAX_FUNCTION;) {
		at -= arch->code_alignment;

		const struct cw_insn *insn = cw_insn_at(unwinder->code, at);
		const struct cw_op *op = insn ? store_at(arch, insn, chain->saved_sp) : NULL;
		if (op && op->reg == arch->sp)
			return prologue_links(unwinder, chain, at + insn->size);
	}
	return false;
}

static bool read_word(struct cw_unwinder *unwinder, uint64_t address, uint64_t *ret)
{
	return cw_space_read_number(unwinder->space, address, unwinder->arch->word, ret);
}

static enum cw_outcome end_at_zero(struct cw_unwinder *unwinder, const struct cw_back_chain *chain,
				   const struct cw_step *frame)
{
	return cw_has_links_beyond(unwinder, frame, chain->link - chain->return_address)
		       ? CW_NO_ANSWER
		       : CW_OUTERMOST;
}

/* The caller's pc is 0 if nothing has been saved in its slot. */
static enum cw_outcome follow(struct cw_unwinder *unwinder, const struct cw_back_chain *chain,
			      const struct cw_step *frame, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t sp = frame->regs.value[arch->sp], caller_sp, saved_sp, return_address;

	if (!read_word(unwinder, sp + chain->link, &caller_sp))
		return CW_MEMORY_MISSING;
	if (!caller_sp && !chain->is_optional)
		return end_at_zero(unwinder, chain, frame);
	if (caller_sp < sp + chain->min_frame_size || caller_sp % arch->stack_alignment ||
	    !read_word(unwinder, caller_sp + chain->return_address, &return_address))
		return CW_NO_ANSWER;
	if (chain->saved_sp &&
	    (!read_word(unwinder, caller_sp + chain->saved_sp, &saved_sp) || saved_sp != caller_sp))
		return CW_NO_ANSWER;
	if (!is_kept(unwinder, chain, frame->regs.value[arch->pc]))
		return CW_NO_ANSWER;

	cw_regs_set(&caller->regs, arch->sp, caller_sp);
	cw_regs_set(&caller->regs, arch->pc, cw_return_pc(unwinder->space->dump, return_address));
	return CW_PROPOSED;
}

/* An interrupted function may have its return address in the link register, the chain, or both. */
static void consider_link(struct cw_unwinder *unwinder, const struct cw_step *frame,
			  struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t pc = frame->regs.value[arch->pc], saved = caller->regs.value[arch->pc], link;
	enum cw_proof proof = cw_link_is_live(unwinder, frame, &link);

	if (proof == CW_DISPROVEN || link == saved)
		return;
	if (proof == CW_UNPROVABLE && saved && CW_MAX(pc, link) - CW_MIN(pc, link) <= NEAR)
		return;

	/* If the chain holds a return address, it is the caller's: the leaf has no frame. */
	struct cw_point *point = cw_point_at(unwinder, saved, false);
	if (point && (point->signal_frame || cw_follows_call(unwinder, point) != CW_DISPROVEN))
		cw_regs_set(&caller->regs, arch->sp, frame->regs.value[arch->sp]);
	cw_regs_set(&caller->regs, arch->pc, link);
	caller->method = CW_METHOD_LINK;
}

/* Only the code knows how much of a prologue or an epilogue has run. */
static const struct cw_rule *sure_rule(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	struct cw_point *point = cw_point_of(unwinder, frame);
	const struct cw_derived *derived = point ? cw_point_code_rule(unwinder, point, 0) : NULL;

	return derived && derived->confidence == CW_SURE ? &derived->rule : NULL;
}

enum cw_outcome cw_step_back_chain(struct cw_unwinder *unwinder, const struct cw_step *frame,
				   struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_back_chain *chain = arch->back_chains;
	const struct cw_rule *rule =
		chain && frame->interrupted ? sure_rule(unwinder, frame) : NULL;
	enum cw_outcome outcome = CW_NO_ANSWER;

	if (rule)
		return cw_rule_apply(unwinder, rule, frame, caller);
	for (; chain && chain->return_address && outcome == CW_NO_ANSWER; chain++)
		outcome = follow(unwinder, chain, frame, caller);
	if (outcome != CW_PROPOSED)
		return outcome;
	consider_link(unwinder, frame, caller);
	return caller->regs.value[arch->pc] || frame->interrupted
		       ? CW_PROPOSED
		       : end_at_zero(unwinder, chain - 1, caller);
}
