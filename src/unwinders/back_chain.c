/* The back chain: each frame holds its caller's sp, and its return address lies beyond that. */
#include "unwinders/point.h"

enum {
	MAX_INSTRUCTION = 16,
	MAX_FUNCTION = 32 * 1024, /* how far back a prologue is sought */
	MAX_PROLOGUE = 32,        /* instructions from the saving of sp to that of the link */
	NEAR = 4096,              /* without symbols, two pcs further apart are in two functions */
};

static bool decode_at(struct cw_unwinder *unwinder, uint64_t address, struct cw_insn *insn)
{
	uint8_t bytes[MAX_INSTRUCTION];
	size_t size = cw_space_read(unwinder->space, address, bytes, sizeof(bytes));
	struct cw_code_bytes code = { address, { bytes, size }, unwinder->space->dump->big_endian };

	return cw_decode(unwinder->arch, &code, insn);
}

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
	struct cw_insn insn;

	for (int i = 0; i < MAX_PROLOGUE && decode_at(unwinder, address, &insn); i++) {
		if (store_at(unwinder->arch, &insn, chain->link))
			return true;
		if (insn.flow == CW_FLOW_CALL)
			break;
		address += insn.size;
	}
	return false;
}

/*
 * In a function that keeps no chain, the link's place holds whatever was there before, which may
 * well be an older sp. The nearest prologue tells; without code there is nothing to ask.
 */
static bool is_kept(struct cw_unwinder *unwinder, const struct cw_back_chain *chain, uint64_t pc)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_insn insn;
	uint8_t byte;

	if (!chain->is_optional || !cw_space_read(unwinder->space, pc - 1, &byte, 1))
		return true;
	for (uint64_t back = arch->code_alignment; back < MAX_FUNCTION;
	     back += arch->code_alignment) {
		const struct cw_op *op = decode_at(unwinder, pc - back, &insn)
						 ? store_at(arch, &insn, chain->saved_sp)
						 : NULL;
		if (op && op->reg == arch->sp)
			return prologue_links(unwinder, chain, pc - back + insn.size);
	}
	return false;
}

static enum cw_outcome follow(struct cw_unwinder *unwinder, const struct cw_back_chain *chain,
			      const struct cw_step *frame, struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_space *space = unwinder->space;
	uint64_t sp = frame->regs.value[arch->sp], caller_sp, saved_sp, return_address;
	enum cw_outcome at_end = chain->is_optional ? CW_NO_ANSWER : CW_OUTERMOST;

	if (!cw_space_read_number(space, sp + chain->link, arch->word, &caller_sp))
		return CW_MEMORY_MISSING;
	if (!caller_sp)
		return at_end;
	if (caller_sp < sp + chain->min_frame_size || caller_sp % arch->stack_alignment)
		return CW_NO_ANSWER;
	if (!cw_space_read_number(space, caller_sp + chain->return_address, arch->word,
				  &return_address))
		return CW_NO_ANSWER;
	if (chain->saved_sp &&
	    (!cw_space_read_number(space, caller_sp + chain->saved_sp, arch->word, &saved_sp) ||
	     saved_sp != caller_sp))
		return CW_NO_ANSWER;
	if (!return_address)
		return at_end;
	if (!is_kept(unwinder, chain, cw_plain_pc(unwinder, frame->regs.value[arch->pc])))
		return CW_NO_ANSWER;

	cw_regs_set(&caller->regs, arch->sp, caller_sp);
	cw_regs_set(&caller->regs, arch->pc, cw_return_pc(unwinder, return_address));
	return CW_PROPOSED;
}

/*
 * Whether the link register of an interrupted frame still holds its return address. Once the
 * function has made a call, it points into the function itself.
 */
static bool is_link_live(struct cw_unwinder *unwinder, const struct cw_step *frame, uint64_t link)
{
	const struct cw_point *here = cw_point_of(unwinder, frame);
	const struct cw_point *there = cw_point_at(unwinder, link, false);
	struct cw_symbol function;

	if (!here || !there || !there->is_code)
		return false;
	uint64_t pc = cw_plain_pc(unwinder, here->pc);
	if (cw_symbols_at(unwinder->symbols, pc, &function))
		return !cw_range_has(function.range, link - 1);
	return here->module != there->module || CW_MAX(pc, link) - CW_MIN(pc, link) > NEAR;
}

enum cw_outcome cw_step_back_chain(struct cw_unwinder *unwinder, const struct cw_step *frame,
				   struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_back_chain *chain = arch->back_chains;
	enum cw_outcome outcome = CW_NO_ANSWER;

	for (; chain && chain->return_address && outcome == CW_NO_ANSWER; chain++)
		outcome = follow(unwinder, chain, frame, caller);
	if (outcome != CW_PROPOSED || !frame->interrupted || !cw_regs_has(&frame->regs, arch->link))
		return outcome;

	/* A live link that was not saved belongs to a function with no frame in the chain. */
	uint64_t link = cw_return_pc(unwinder, frame->regs.value[arch->link]);
	if (link != caller->regs.value[arch->pc] && is_link_live(unwinder, frame, link)) {
		cw_regs_set(&caller->regs, arch->sp, frame->regs.value[arch->sp]);
		cw_regs_set(&caller->regs, arch->pc, link);
		caller->method = CW_METHOD_LINK;
	}
	return CW_PROPOSED;
}
