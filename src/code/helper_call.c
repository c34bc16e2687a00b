#include "code/helper_call.h"

/* The register that the callee copies its return address to, if it does nothing else. */
static unsigned thunk_register(struct cw_code_context *code, struct cw_value target)
{
	const struct cw_arch *arch = code->arch;
	uint64_t address = cw_arch_address(arch, (uint64_t)target.offset);
	const struct cw_insn *first =
		arch->call_push && target.atom == CW_ATOM_ZERO ? cw_insn_at(code, address) : NULL;

	if (!first || first->flow != CW_FLOW_NEXT || first->op_count != 1)
		return CW_NO_REG;

	const struct cw_op *op = first->ops;
	if (op->kind != CW_OP_LOAD || op->base != arch->sp || op->index != CW_NO_REG ||
	    op->constant)
		return CW_NO_REG;

	const struct cw_insn *second = cw_insn_at(code, address + first->size);
	return second && second->flow == CW_FLOW_RETURN ? op->reg : CW_NO_REG;
}

/* The delay slot of a callee that does nothing but return; NULL for any other. */
static const struct cw_insn *thunk_slot(struct cw_code_context *code, struct cw_value target)
{
	const struct cw_arch *arch = code->arch;
	uint64_t address = cw_arch_address(arch, (uint64_t)target.offset);
	const struct cw_insn *first = arch->return_offset && target.atom == CW_ATOM_ZERO
					      ? cw_insn_at(code, address)
					      : NULL;

	return first && first->flow == CW_FLOW_RETURN && first->delay == CW_DELAY_ALWAYS
		       ? cw_insn_at(code, address + first->size)
		       : NULL;
}

bool cw_is_pc_thunk(struct cw_code_context *code, struct cw_value target)
{
	return thunk_register(code, target) != CW_NO_REG || thunk_slot(code, target);
}

/* A stack probe leaves the frame's size in its register, for the caller to subtract next. */
static bool is_stack_probe(struct cw_code_context *code, const struct cw_path *path,
			   uint64_t return_address)
{
	const struct cw_insn *next = cw_insn_at(code, return_address);
	const struct cw_op *op = next && next->op_count ? next->ops : NULL;

	return op && op->kind == CW_OP_SUBTRACT && op->reg == code->arch->sp &&
	       op->index < CW_MAX_REGS && path->state.regs[op->index].atom == CW_ATOM_ZERO;
}

bool cw_is_helper_call(struct cw_code_context *code, const struct cw_path *path)
{
	const struct cw_insn *call = cw_insn_at(code, path->address);

	return call && (call->helper_link || call->is_system_call ||
			cw_is_pc_thunk(code, path->call_target) ||
			is_stack_probe(code, path, cw_insn_end(code, path->address, call)));
}

void cw_run_helper(struct cw_code_context *code, struct cw_path *path, const struct cw_insn *call,
		   uint64_t return_address)
{
	const struct cw_arch *arch = code->arch;
	unsigned pc_register = thunk_register(code, path->call_target);
	const struct cw_insn *slot = thunk_slot(code, path->call_target);

	if (pc_register < CW_MAX_REGS)
		path->state.regs[pc_register] = cw_constant(return_address);
	if (call->helper_link)
		cw_state_clobber(code, &path->state, CW_BIT(call->helper_link));
	if (slot) {
		path->state.regs[arch->link] = cw_constant(return_address - arch->return_offset);
		cw_state_run(code, &path->state, slot);
	}
}
