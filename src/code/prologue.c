#include "code/prologue.h"

#include "code/callee.h"

enum {
	ENTRY_BUDGET = 300,
	FIRST_STRIDE = 256,
	MAX_STRIDE = 8192,
	MAX_FUNCTION_SIZE = 256 * 1024,
	/* Decoding from an arbitrary byte falls into step within this many. */
	LEAD_IN = 48,
};

struct trial {
	/*
	 * Interpreters keep globals in callee-saved registers, and OCaml passes arguments there.
	 * Where an aligned call shows the frame, an aligned start is evidence enough.
	 */
	bool may_keep_globals;
	bool is_entry;
};

static enum cw_visit_result conclude(struct cw_explorer *explorer, bool is_entry)
{
	((struct trial *)explorer->context)->is_entry = is_entry;
	return CW_DONE;
}

static bool has_saved_register(const struct cw_arch *arch, const struct cw_state *state)
{
	for (size_t i = 0; i < state->slot_count; i++) {
		unsigned reg = cw_value_register(state->slots[i].value);
		if (reg != CW_NO_REG && (arch->callee_saved & CW_BIT(reg)))
			return true;
	}
	return false;
}

static bool is_callers_value(const struct cw_arch *arch, const struct cw_state *state, unsigned reg)
{
	unsigned origin = reg < CW_MAX_REGS ? cw_value_register(state->regs[reg]) : CW_NO_REG;

	return origin != CW_NO_REG && origin != arch->got_register &&
	       (arch->callee_saved & ~arch->inherited & CW_BIT(origin));
}

/* A function neither pops what it has not pushed, nor looks through its caller's registers. */
static enum cw_visit_result check_insn(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn *insn)
{
	const struct cw_arch *arch = explorer->unwinder->arch;
	const struct trial *trial = explorer->context;
	int64_t depth;

	if (cw_stack_depth(arch, cw_initial(arch->sp), path->state.regs[arch->sp], &depth) &&
	    depth < 0)
		return conclude(explorer, false);
	/* So long a stretch without a call can only be in the frame that was set up before it. */
	if (!explorer->budget && depth > 0 && has_saved_register(arch, &path->state))
		return conclude(explorer, true);
	for (const struct cw_op *op = insn->ops;
	     !arch->window.count && op < insn->ops + insn->op_count; op++) {
		bool is_access = op->kind == CW_OP_LOAD || op->kind == CW_OP_STORE;
		unsigned used = is_access                   ? op->base
				: op->kind == CW_OP_COMPARE ? op->reg
							    : CW_NO_REG;
		if (is_callers_value(arch, &path->state, used) &&
		    (!trial->may_keep_globals || used == arch->fp))
			return conclude(explorer, false);
	}
	return CW_CONTINUE;
}

static bool has_saved_link(const struct cw_arch *arch, const struct cw_state *state)
{
	for (size_t i = 0; i < state->slot_count; i++)
		if (cw_value_equal(state->slots[i].value, cw_initial(arch->link)))
			return true;
	return arch->window.count &&
	       cw_value_equal(state->regs[arch->window.return_address], cw_initial(arch->link));
}

/* Where calls push, the caller's registers are saved on the stack: a copy in another is a use. */
static bool passes_callers_value(const struct cw_explorer *explorer, const struct cw_path *path)
{
	const struct cw_arch *arch = explorer->unwinder->arch;
	const struct trial *trial = explorer->context;
	const struct cw_state *state = &path->state;
	bool may_be_argument = path->pushed && !has_saved_register(arch, state);

	if (trial->may_keep_globals && !may_be_argument)
		return false;
	for (unsigned reg = 0; reg < arch->register_count; reg++)
		if (is_callers_value(arch, state, reg) &&
		    cw_value_register(state->regs[reg]) != reg)
			return true;
	return false;
}

/* At its first call it has a frame, aligned, that holds the return address. */
static enum cw_visit_result check_call(struct cw_explorer *explorer, const struct cw_path *path,
				       uint64_t return_address)
{
	struct cw_unwinder *unwinder = explorer->unwinder;
	const struct cw_arch *arch = unwinder->arch;
	struct cw_value cfa = cw_value_plus(cw_initial(arch->sp), arch->call_push),
			sp = path->state.regs[arch->sp];
	int64_t depth;

	(void)return_address;
	if (cw_is_helper_call(unwinder, path))
		return CW_CONTINUE;
	if (arch->call_push ? passes_callers_value(explorer, path)
			    : !has_saved_link(arch, &path->state))
		return conclude(explorer, false);
	unsigned fp = cw_arch_fp(arch, path->address);
	if (!cw_stack_depth(arch, cw_initial(arch->sp), sp, &depth))
		return conclude(explorer,
				fp != CW_NO_REG &&
					path->state.regs[fp].atom != cw_initial(fp).atom &&
					path->state.slot_count);

	bool is_aligned = !arch->call_push || cw_is_aligned_call(arch, sp, cfa);
	/* gcc skips the alignment for a callee of its own that does not need it: the rest must
	 * tell. */
	if (depth > 0 && !is_aligned && !arch->callee_pops)
		return CW_CONTINUE;
	return conclude(explorer, depth > 0 && is_aligned);
}

static enum cw_visit_result check_exit(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_exit *exit)
{
	const struct cw_arch *arch = explorer->unwinder->arch;

	if (exit->kind != CW_EXIT_RETURN)
		return CW_PRUNE;
	if (!cw_value_equal(exit->cfa, cw_value_plus(cw_initial(arch->sp), arch->call_push)))
		return conclude(explorer, false);
	if (!arch->call_push && !cw_value_equal(exit->return_address, cw_initial(arch->link)))
		return CW_PRUNE;
	/* What builds a frame and takes it down again is a whole function too. */
	if (path->left_frame && (path->calls || has_saved_register(arch, &path->state)))
		return conclude(explorer, true);
	return CW_PRUNE;
}

bool cw_is_function_entry(struct cw_unwinder *unwinder, uint64_t address)
{
	static const struct cw_visitor visitor = { check_insn, check_call, check_exit };
	static const bool answers[] = { false, true };
	const bool *known = cw_map_get(&unwinder->code->entries, address);

	if (known)
		return *known;

	struct trial trial = { unwinder->arch->call_push == 8 &&
			       address % CW_FUNCTION_ALIGNMENT == 0 };
	struct cw_explorer explorer = {
		.unwinder = unwinder, .visitor = &visitor, .context = &trial, .budget = ENTRY_BUDGET
	};
	struct cw_path start;
	cw_path_init_at_entry(unwinder, &start, address);
	cw_explore_branch(&explorer, &start, address, 0);
	cw_explore(&explorer);
	cw_explorer_deinit(&explorer);
	unwinder->arena.failed |=
		!cw_map_put(&unwinder->code->entries, address, &answers[trial.is_entry]);
	return trial.is_entry;
}

static uint64_t lead_in(const struct cw_arch *arch, uint64_t address)
{
	return ((address - CW_MIN(address, LEAD_IN)) & ~(uint64_t)3) | (address & arch->mode_bits);
}

static bool ends_block(struct cw_unwinder *unwinder, const struct cw_insn *insn)
{
	if (insn->flow == CW_FLOW_CALL &&
	    (insn->is_system_call ||
	     (insn->target_reg == CW_NO_REG && unwinder->arch->got_register &&
	      cw_is_pc_thunk(unwinder, cw_constant(insn->target)))))
		return false;
	return insn->flow != CW_FLOW_NEXT && insn->condition == CW_ALWAYS;
}

enum cw_placement cw_placement_of(struct cw_unwinder *unwinder, uint64_t address)
{
	uint64_t at = lead_in(unwinder->arch, address);
	bool is_start = false;

	while (at < address) {
		const struct cw_insn *insn = cw_insn_at(unwinder, at);
		is_start = !insn || ends_block(unwinder, insn) || insn->is_padding ||
			   insn->flow == CW_FLOW_JUMP;
		at = insn ? cw_insn_end(unwinder, at, insn) : at + unwinder->arch->code_alignment;
	}
	if (at != address)
		return unwinder->arch->code_alignment == 4 ? CW_WITHIN_BLOCK : CW_WITHIN_INSN;
	return is_start ? CW_STARTS_BLOCK : CW_WITHIN_BLOCK;
}

void cw_sweep_init(struct cw_sweep *sweep, struct cw_unwinder *unwinder, uint64_t address)
{
	const struct cw_module *module = cw_space_module_at(unwinder->space, address);
	uint64_t limit = address - CW_MIN(address, MAX_FUNCTION_SIZE);

	*sweep = (struct cw_sweep){ .unwinder = unwinder,
				    .end = address + 1,
				    .stride = FIRST_STRIDE,
				    .mode = address & unwinder->arch->mode_bits,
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

bool cw_follows_push(struct cw_unwinder *unwinder, uint64_t address)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t at = lead_in(arch, address);
	bool pushed = false;

	while (at < address) {
		const struct cw_insn *insn = cw_insn_at(unwinder, at);
		if (insn && (insn->flow != CW_FLOW_NEXT || sets_sp(arch, insn)))
			pushed = cw_is_push(arch, insn);
		at += insn ? insn->size : arch->code_alignment;
	}
	return pushed && at == address;
}

/* Collects the starts in [from, sweep->end). */
static void sweep_stretch(struct cw_sweep *sweep, uint64_t from)
{
	struct cw_unwinder *unwinder = sweep->unwinder;
	const struct cw_arch *arch = unwinder->arch;
	uint64_t address = lead_in(arch, (from & ~arch->mode_bits) | sweep->mode);
	uint64_t last_start = 0, last_growth = 0;
	bool is_start = false;

	while (address < sweep->end) {
		const struct cw_insn *insn = cw_insn_at(unwinder, address);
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
			if (address >= from && !cw_vector_push(&sweep->starts, address))
				unwinder->arena.failed = true;
			last_start = address;
			is_start = false;
		}
		is_start |= ends_block(unwinder, insn);
		address = insn->condition == CW_ALWAYS ? cw_insn_end(unwinder, address, insn)
						       : address + insn->size;
	}
}

bool cw_sweep_next(struct cw_sweep *sweep, uint64_t *ret)
{
	while (!sweep->starts.count) {
		if (sweep->end <= sweep->limit ||
		    !cw_space_is_code(sweep->unwinder->space, sweep->end - 1) ||
		    !cw_has_code_bytes(sweep->unwinder, sweep->end - 1))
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
