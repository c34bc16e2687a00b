#include "unwinders/delay_slot.h"

#include "code/instructions.h"

/* The transfer that is under way, or NULL. */
static const struct cw_insn *pending_transfer(struct cw_unwinder *unwinder,
					      const struct cw_step *frame)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t pc = frame->regs.value[arch->pc];

	if (!arch->next_pc || !frame->interrupted || !cw_regs_has(&frame->regs, arch->next_pc) ||
	    frame->regs.value[arch->next_pc] == pc + arch->code_alignment ||
	    !cw_code_begin(unwinder->code))
		return NULL;

	const struct cw_insn *insn = cw_insn_at(unwinder->code, pc - arch->code_alignment);
	return insn && insn->flow != CW_FLOW_NEXT ? insn : NULL;
}

static bool pops_frame(const struct cw_arch *arch, const struct cw_insn *insn)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind == CW_OP_SET && op->reg == arch->sp)
			return insn->flow == CW_FLOW_RETURN;
	return false;
}

bool cw_is_past_trap(struct cw_unwinder *unwinder, const struct cw_step *frame)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t pc = frame->regs.value[arch->pc];

	if (!arch->passed_trap_size || !frame->interrupted || !cw_code_begin(unwinder->code))
		return false;

	const struct cw_insn *trap = cw_insn_at(unwinder->code, pc - arch->passed_trap_size);
	if (!trap || trap->flow != CW_FLOW_STOP)
		return false;

	/* What follows the trap may also have been jumped to, and have faulted itself. */
	const struct cw_insn *next = cw_insn_at(unwinder->code, pc);
	return !next || next->is_padding ||
	       (frame->method == CW_METHOD_CONTEXT &&
		unwinder->space->dump->signal.signal == CW_SIGILL);
}

const struct cw_step *cw_before_delay_slot(struct cw_unwinder *unwinder,
					   const struct cw_step *frame, struct cw_step *room)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_insn *transfer = pending_transfer(unwinder, frame);

	if (cw_is_past_trap(unwinder, frame)) {
		*room = *frame;
		room->regs.value[arch->pc] -= arch->passed_trap_size;
		return room;
	}
	if (!transfer || pops_frame(arch, transfer))
		return frame;
	*room = *frame;
	room->regs.value[arch->next_pc] = frame->regs.value[arch->pc];
	room->regs.value[arch->pc] -= transfer->size;
	return room;
}

enum cw_outcome cw_step_finished_return(struct cw_unwinder *unwinder, const struct cw_step *frame,
					struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_insn *transfer = pending_transfer(unwinder, frame);

	if (!transfer || !pops_frame(arch, transfer))
		return CW_NO_ANSWER;
	caller->regs = frame->regs;
	caller->regs.known &= arch->callee_saved | CW_BIT(arch->sp);
	cw_regs_set(&caller->regs, arch->pc, frame->regs.value[arch->next_pc]);
	return CW_PROPOSED;
}
