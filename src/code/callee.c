#include "code/callee.h"

#include "code/helper_call.h"
#include "code/imports.h"
#include "code/prologue.h"

enum {
	STUB_BUDGET = 10,
	CALLEE_BUDGET = 1500,
};

enum return_habit {
	MAY_RETURN,
	RETURNS,
	NEVER_RETURNS,
};

struct callee {
	bool is_stub, analysed;
	uint8_t habit;
	uint16_t pops;
	uint64_t address; /* past the stub; 0 if that is not known */
};

static void import_callee(struct cw_code_context *code, uint64_t slot, struct callee *callee)
{
	struct cw_import import = { 0 };

	cw_import_at(code, slot, &import);
	*callee = (struct callee){ .is_stub = true, .address = import.target };
	if (import.name && code->is_noreturn && code->is_noreturn(import.name))
		callee->habit = NEVER_RETURNS;
}

static enum cw_visit_result stop_at_call(struct cw_explorer *explorer, const struct cw_path *path,
					 uint64_t return_address)
{
	(void)explorer, (void)path, (void)return_address;
	return CW_PRUNE;
}

static enum cw_visit_result stop_at_branch(struct cw_explorer *explorer, const struct cw_path *path,
					   const struct cw_insn *insn)
{
	(void)explorer, (void)path;
	return insn->condition == CW_ALWAYS ? CW_CONTINUE : CW_PRUNE;
}

static enum cw_visit_result leave_stub(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_path_exit *exit)
{
	uint64_t slot;

	if (exit->kind == CW_VIA_IMPORT &&
	    cw_slot_of(explorer->code, path->address, exit->target, &slot))
		import_callee(explorer->code, slot, explorer->context);
	return CW_DONE;
}

static struct callee *callee_at(struct cw_code_context *code, uint64_t target)
{
	static const struct cw_visitor stub = { stop_at_branch, stop_at_call, leave_stub };
	struct callee *callee = cw_map_get(&code->callees, target);

	if (callee)
		return callee;
	callee = CW_NEW(&code->arena, struct callee, 1);
	if (!callee || !cw_map_put(&code->callees, target, callee))
		return NULL;

	struct cw_explorer explorer = {
		.code = code, .visitor = &stub, .context = callee, .budget = STUB_BUDGET
	};
	callee->address = target;
	cw_explore_function(&explorer, target);
	return callee;
}

/* A path that leaves with another sp than it came with ran on into the next function. */
static enum cw_visit_result leave_callee(struct cw_explorer *explorer, const struct cw_path *path,
					 const struct cw_path_exit *exit)
{
	const struct cw_arch *arch = explorer->code->arch;
	struct cw_value entry_cfa = cw_value_plus(cw_initial(arch->sp), arch->call_push);
	struct callee *callee = explorer->context, imported = { 0 };
	bool is_balanced = cw_value_equal(exit->cfa, entry_cfa);
	uint64_t slot;

	if (exit->kind == CW_VIA_RETURN && is_balanced) {
		callee->habit = RETURNS;
		callee->pops = (uint16_t)cw_value_minus(path->state.regs[arch->sp], entry_cfa);
		return CW_DONE;
	}
	if (exit->kind == CW_VIA_IMPORT &&
	    cw_slot_of(explorer->code, path->address, exit->target, &slot))
		import_callee(explorer->code, slot, &imported);
	if (imported.habit == NEVER_RETURNS || (exit->kind <= CW_VIA_IMPORT && !is_balanced &&
						exit->cfa.atom == entry_cfa.atom && path->calls))
		return CW_PRUNE;

	callee->habit = MAY_RETURN;
	/* Only a return tells what the callee pops. */
	return arch->callee_pops ? CW_PRUNE : CW_DONE;
}

static const struct callee *analysed_callee(struct cw_code_context *code, uint64_t entry)
{
	static const struct cw_visitor body = { .exit = leave_callee };
	struct callee *callee = callee_at(code, entry);

	if (!callee || callee->analysed || callee->habit == NEVER_RETURNS)
		return callee;

	struct cw_explorer explorer = {
		.code = code, .visitor = &body, .context = callee, .budget = CALLEE_BUDGET
	};
	callee->analysed = true;
	callee->habit = NEVER_RETURNS;
	if (!callee->address || (!cw_explore_function(&explorer, callee->address) &&
				 (!explorer.budget || explorer.met_unknown_bytes)))
		callee->habit = MAY_RETURN;
	return callee;
}

bool cw_never_returns(struct cw_code_context *code, uint64_t entry)
{
	const struct callee *callee = analysed_callee(code, entry);

	return callee && callee->habit == NEVER_RETURNS;
}

uint64_t cw_callee_address(struct cw_code_context *code, uint64_t target)
{
	const struct callee *callee = callee_at(code, target);

	return callee ? callee->address : 0;
}

static bool presume(struct cw_explorer *explorer, struct cw_path *path, uint64_t address)
{
	const struct callee *known = cw_map_get(&explorer->code->callees, address);

	if (!explorer->presumes_returns ||
	    (known && (known->analysed || known->habit == NEVER_RETURNS)) ||
	    !cw_vector_push(&explorer->presumptions,
			    (struct cw_presumption){ address, path->presumption }))
		return false;
	path->presumption = (uint32_t)explorer->presumptions.count;
	return true;
}

bool cw_presumptions_hold(struct cw_explorer *explorer, const struct cw_path *path)
{
	bool hold = true;

	for (uint32_t next = path->presumption; next;) {
		const struct cw_presumption *presumption = &explorer->presumptions.items[next - 1];
		const struct callee *callee = analysed_callee(explorer->code, presumption->callee);
		hold &= callee && callee->habit == RETURNS && !callee->pops;
		next = presumption->earlier;
	}
	return hold;
}

static struct callee describe(struct cw_explorer *explorer, struct cw_path *path)
{
	struct cw_code_context *code = explorer->code;
	struct callee callee = { 0 };
	uint64_t slot;

	if (path->call_target.atom == CW_ATOM_ZERO)
		callee.address = cw_arch_address(code->arch, (uint64_t)path->call_target.offset);
	else if (cw_slot_of(code, path->address, path->call_target, &slot))
		import_callee(code, slot, &callee);
	if (!callee.address || callee.habit == NEVER_RETURNS)
		return callee;

	if (presume(explorer, path, callee.address))
		return (struct callee){ .habit = RETURNS };

	const struct callee *known = explorer->knows_callees ? analysed_callee(code, callee.address)
							     : callee_at(code, callee.address);
	/* What a stub alone says does not depend on which callees happen to have been analysed. */
	if (known && (explorer->knows_callees || (known->is_stub && !known->analysed)))
		return *known;
	return callee;
}

/* The risk that the code after a call is not its continuation; false if it surely is not. */
static bool weigh_continuation(struct cw_explorer *explorer, const struct callee *callee,
			       uint64_t return_address, uint32_t *risk)
{
	uint64_t next = cw_skip_padding(explorer->code, return_address);
	bool is_padded = next != return_address;

	if (callee->habit == NEVER_RETURNS)
		return false;
	if (callee->habit == RETURNS && !is_padded)
		return true;
	*risk += is_padded && callee->habit != RETURNS ? CW_RISK_DOUBT : CW_RISK_CALL;
	if (explorer->code->arch->callee_pops && !is_padded)
		return true;
	return !cw_is_function_entry(explorer->code, next);
}

uint64_t cw_scratch_registers(const struct cw_arch *arch)
{
	uint64_t scratch =
		CW_BITS(0, arch->register_count - 1) & ~arch->callee_saved & ~CW_BIT(arch->sp);

	return arch->link == CW_NO_REG ? scratch : scratch | CW_BIT(arch->link);
}

void cw_cross_call(struct cw_explorer *explorer, struct cw_path *path)
{
	struct cw_code_context *code = explorer->code;
	const struct cw_arch *arch = code->arch;
	const struct cw_insn *call = cw_insn_at(code, path->address);
	struct cw_value *sp = &path->state.regs[arch->sp];
	uint32_t risk = 0;

	if (!call)
		return;

	uint64_t return_address = cw_insn_end(code, path->address, call);
	path->at_call = false;
	cw_run_helper(code, path, call, return_address);
	if (cw_is_helper_call(code, path)) {
		cw_explore_branch(explorer, path, return_address, 0);
		return;
	}

	struct callee callee = describe(explorer, path);
	if (!weigh_continuation(explorer, &callee, return_address, &risk))
		return;
	if (path->calls && !cw_is_aligned_call(arch, *sp, path->call_sp))
		risk += CW_RISK_GUESS;
	path->calls += path->calls < UINT8_MAX;
	path->call_sp = *sp;
	path->owes_pop |= path->pushed > 0;
	path->left_frame = false;
	path->pushed = 0;
	path->table_size = 0;
	path->state.compared = CW_NO_REG;
	cw_state_clobber(code, &path->state, cw_scratch_registers(arch));

	*sp = cw_value_plus(*sp, callee.pops);
	cw_explore_branch(explorer, path, return_address, risk);
	if (callee.habit != RETURNS && arch->callee_pops) {
		*sp = cw_value_plus(*sp, arch->callee_pops);
		cw_explore_branch(explorer, path, return_address, risk + 2 * CW_RISK_DOUBT);
	}
}
