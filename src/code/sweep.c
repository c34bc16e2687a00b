#include "code/sweep.h"

#include "code/helper_call.h"

enum {
	FIRST_STRIDE = 256,
	MAX_STRIDE = 8192,
	MAX_FUNCTION_SIZE = 256 * 1024,
	/* Decoding from an arbitrary byte falls into step within this many. */
	LEAD_IN = 48,
};

static uint64_t lead_in(const struct cw_arch *arch, uint64_t address)
{
	return ((address - CW_MIN(address, LEAD_IN)) & ~(uint64_t)3) | (address & arch->mode_bits);
}

static bool ends_block(struct cw_code_context *code, const struct cw_insn *insn)
{
	if (insn->flow == CW_FLOW_CALL &&
	    (insn->is_system_call || (insn->target_reg == CW_NO_REG && code->arch->got_register &&
				      cw_is_pc_thunk(code, cw_constant(insn->target)))))
		return false;
	return insn->flow != CW_FLOW_NEXT && insn->condition == CW_ALWAYS;
}

enum cw_placement cw_placement_of(struct cw_code_context *code, uint64_t address)
{
	uint64_t at = lead_in(code->arch, address);
	bool is_start = false;

	while (at < address) {
		const struct cw_insn *insn = cw_insn_at(code, at);
		is_start = !insn || ends_block(code, insn) || insn->is_padding ||
			   insn->flow == CW_FLOW_JUMP;
		at = insn ? cw_insn_end(code, at, insn) : at + code->arch->code_alignment;
	}
	if (at != address)
		return code->arch->code_alignment == 4 ? CW_WITHIN_BLOCK : CW_WITHIN_INSN;
	return is_start ? CW_STARTS_BLOCK : CW_WITHIN_BLOCK;
}

void cw_sweep_init(struct cw_sweep *sweep, struct cw_code_context *code, uint64_t address)
{
	const struct cw_module *module = cw_space_module_at(code->space, address);
	uint64_t limit = address - CW_MIN(address, MAX_FUNCTION_SIZE);

	*sweep = (struct cw_sweep){ .code = code,
				    .end = address + 1,
				    .stride = FIRST_STRIDE,
				    .mode = address & code->arch->mode_bits,
				    .limit = module ? CW_MAX(limit, module->range.start) : limit };
}

/* Where a prologue saves sp in its caller's frame, that comes before it moves sp. */
static bool saves_sp(const struct cw_arch *arch, const struct cw_op *op)
{
	return arch->back_chains && op->kind == CW_OP_STORE && op->reg == arch->sp &&
	       op->base == arch->sp && op->constant > 0;
}

bool cw_begins_frame(const struct cw_arch *arch, const struct cw_insn *insn)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (saves_sp(arch, op) ||
		    (op->kind == CW_OP_SET && op->reg == arch->sp && op->base == arch->sp &&
		     op->constant && (op->constant > 0) == arch->stack_grows_up))
			return true;
	return false;
}

bool cw_is_push(const struct cw_arch *arch, const struct cw_insn *insn)
{
	return arch->call_push && insn->op_count > 1 && cw_begins_frame(arch, insn);
}

static bool sets_sp(const struct cw_arch *arch, const struct cw_insn *insn)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind == CW_OP_SET && op->reg == arch->sp)
			return true;
	return false;
}

bool cw_follows_push(struct cw_code_context *code, uint64_t address)
{
	const struct cw_arch *arch = code->arch;
	uint64_t at = lead_in(arch, address);
	bool pushed = false;

	while (at < address) {
		const struct cw_insn *insn = cw_insn_at(code, at);
		if (insn && (insn->flow != CW_FLOW_NEXT || sets_sp(arch, insn)))
			pushed = cw_is_push(arch, insn);
		at += insn ? insn->size : arch->code_alignment;
	}
	return pushed && at == address;
}

/* Collects the starts in [from, sweep->end). */
static void sweep_stretch(struct cw_sweep *sweep, uint64_t from)
{
	struct cw_code_context *code = sweep->code;
	const struct cw_arch *arch = code->arch;
	uint64_t address = lead_in(arch, (from & ~arch->mode_bits) | sweep->mode);
	uint64_t last_start = 0, last_growth = 0;
	bool is_start = false;

	while (address < sweep->end) {
		const struct cw_insn *insn = cw_insn_at(code, address);
		if (!insn) {
			is_start = true;
			address += arch->mode_bits && !sweep->mode ? 4 : arch->code_alignment;
			continue;
		}

		/* Literal pools lie between functions, and may decode as anything. */
		if (!arch->call_push && cw_begins_frame(arch, insn)) {
			is_start |= address - last_start > LEAD_IN / 4 &&
				    address - last_growth > LEAD_IN;
			last_growth = address;
		}
		if (is_start && !insn->is_padding) {
			if (address >= from)
				cw_vector_push(&sweep->starts, address);
			last_start = address;
			is_start = false;
		}
		is_start |= ends_block(code, insn);
		address = insn->condition == CW_ALWAYS ? cw_insn_end(code, address, insn)
						       : address + insn->size;
	}
}

bool cw_sweep_next(struct cw_sweep *sweep, uint64_t *ret)
{
	while (!sweep->starts.count) {
		if (sweep->end <= sweep->limit ||
		    !cw_space_is_code(sweep->code->space, sweep->end - 1) ||
		    !cw_has_code_bytes(sweep->code, sweep->end - 1))
			return false;

		uint64_t from = sweep->end - CW_MIN(sweep->end - sweep->limit, sweep->stride);
		sweep_stretch(sweep, from);
		sweep->end = from;
		sweep->stride = CW_MIN(sweep->stride * 2, MAX_STRIDE);
	}
	*ret = sweep->starts.items[--sweep->starts.count];
	return true;
}

void cw_sweep_deinit(struct cw_sweep *sweep)
{
	cw_vector_deinit(&sweep->starts);
}
