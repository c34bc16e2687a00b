#include "code/call_site.h"

#include "code/callee.h"
#include "code/imports.h"

/* Enough to see a target being put together, or loaded from the global offset table. */
enum {
	LEAD_INSNS = 3
};

static struct cw_value target_of(struct cw_code_context *code, uint64_t address,
				 const struct cw_insn *call)
{
	const struct cw_arch *arch = code->arch;
	unsigned step = arch->mode_bits & ~address ? 4 : arch->code_alignment;
	struct cw_state state;

	if (call->target_reg == CW_NO_REG)
		return cw_constant(call->target);
	cw_state_init(&state);
	for (uint64_t at = address - (uint64_t)LEAD_INSNS * step; step == 4 && at != address;
	     at += step) {
		const struct cw_insn *insn = cw_insn_at(code, at);
		if (insn && insn->flow == CW_FLOW_NEXT)
			cw_state_run(code, &state, insn);
		else
			cw_state_init(&state);
	}
	cw_state_run(code, &state, call);
	return state.regs[call->target_reg];
}

static uint64_t callee_of(struct cw_code_context *code, uint64_t address, struct cw_value target)
{
	struct cw_import import;
	uint64_t slot;

	if (target.atom == CW_ATOM_ZERO)
		return cw_callee_address(code,
					 cw_arch_address(code->arch, (uint64_t)target.offset));
	if (cw_slot_of(code, address, target, &slot) && cw_import_at(code, slot, &import) &&
	    import.target)
		return cw_callee_address(code, import.target);
	return 0;
}

/* Fills `ret` if a call of this size ends at the address, and returns whether it is direct. */
static bool read_call(struct cw_code_context *code, uint64_t return_address, uint64_t size,
		      struct cw_call_site *ret)
{
	uint64_t address = return_address - size;
	const struct cw_insn *insn = cw_insn_at(code, address);

	if (!insn || insn->flow != CW_FLOW_CALL ||
	    cw_insn_end(code, address, insn) != return_address)
		return false;

	bool is_direct = insn->target_reg == CW_NO_REG;
	if (is_direct && !cw_space_is_code(code->space, cw_plain_pc(code->arch, insn->target)))
		return false;
	*ret = (struct cw_call_site){ address, insn };
	return is_direct;
}

/* Several readings may end here: a direct call is the surest, and else the longest. */
bool cw_find_call(struct cw_code_context *code, uint64_t return_address, struct cw_call_site *ret)
{
	const struct cw_arch *arch = code->arch;

	*ret = (struct cw_call_site){ 0 };
	if (arch->usual_call_size && read_call(code, return_address, arch->usual_call_size, ret))
		return true;
	for (uint64_t size = arch->code_alignment; size <= arch->max_call_size;
	     size += arch->code_alignment)
		if (read_call(code, return_address, size, ret))
			break;
	return ret->insn != NULL;
}

bool cw_call_before(struct cw_code_context *code, uint64_t return_address, struct cw_call_site *ret)
{
	if (!cw_find_call(code, return_address, ret))
		return false;
	ret->target = target_of(code, ret->address, ret->insn);
	ret->callee = callee_of(code, ret->address, ret->target);
	return true;
}
