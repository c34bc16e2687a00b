#include "code/prologue.h"

#include "code/helper_call.h"

enum {
	MAX_NESTED_TRIALS = 32,
	ENTRY_BUDGET = 300,
};

struct trial {
	/*
	 * Interpreters keep globals in callee-saved registers, and some languages arguments.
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
	unsigned source = reg < CW_MAX_REGS ? cw_value_register(state->regs[reg]) : CW_NO_REG;

	return source != CW_NO_REG && source != arch->got_register &&
	       (arch->callee_saved & ~arch->inherited & CW_BIT(source));
}

/* A function neither pops what it has not pushed, nor looks through its caller's registers. */
static enum cw_visit_result check_insn(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn *insn)
{
	const struct cw_arch *arch = explorer->code->arch;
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
	const struct cw_arch *arch = explorer->code->arch;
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
	struct cw_code_context *code = explorer->code;
	const struct cw_arch *arch = code->arch;
	struct cw_value cfa = cw_value_plus(cw_initial(arch->sp), arch->call_push),
			sp = path->state.regs[arch->sp];
	int64_t depth;

	(void)return_address;
	if (cw_is_helper_call(code, path))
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
	/* gcc skips the alignment for its own callees that need none, so the rest must tell. */
	if (depth > 0 && !is_aligned && !arch->callee_pops)
		return CW_CONTINUE;
	return conclude(explorer, depth > 0 && is_aligned);
}

static enum cw_visit_result check_exit(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_path_exit *exit)
{
	const struct cw_arch *arch = explorer->code->arch;

	if (exit->kind != CW_VIA_RETURN)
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

bool cw_is_function_entry(struct cw_code_context *code, uint64_t address)
{
	static const struct cw_visitor visitor = { check_insn, check_call, check_exit };
	static const bool answers[] = { false, true };
	const bool *known = cw_map_get(&code->entries, address);

	if (known)
		return *known;
	if (code->nested_trials == MAX_NESTED_TRIALS)
		return false;

	struct trial trial = { code->arch->call_push == 8 && address % CW_FUNCTION_ALIGNMENT == 0 };
	struct cw_explorer explorer = {
		.code = code, .visitor = &visitor, .context = &trial, .budget = ENTRY_BUDGET
	};
	/* Each call that the trial crosses starts another, and a loop leads back to this one. */
	cw_map_put(&code->entries, address, &answers[false]);
	code->nested_trials++;
	cw_explore_function(&explorer, address);
	code->nested_trials--;
	cw_map_put(&code->entries, address, &answers[trial.is_entry]);
	return trial.is_entry;
}
