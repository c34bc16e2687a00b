#include "code/explore.h"

#include "code/callee.h"
#include "code/jump_table.h"
#include "code/sweep.h"

static void run_insn(struct cw_explorer *explorer, struct cw_path *path, const struct cw_insn *insn)
{
	const struct cw_arch *arch = explorer->code->arch;
	struct cw_value before = path->state.regs[arch->sp];
	int64_t growth;

	cw_state_run(explorer->code, &path->state, insn);
	if (!cw_stack_depth(arch, before, path->state.regs[arch->sp], &growth))
		path->left_frame = true;
	else if (growth)
		path->left_frame = growth < 0;
	if (growth)
		path->pushed = cw_is_push(arch, insn) ? path->pushed + 1 : 0;
}

static enum cw_visit_result visit_insn(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn **ret)
{
	*ret = explorer->budget ? cw_insn_at(explorer->code, path->address) : NULL;
	if (!*ret) {
		explorer->met_unknown_bytes |= !cw_has_code_bytes(explorer->code, path->address);
		return CW_PRUNE;
	}
	explorer->budget--;
	return explorer->visitor->insn ? explorer->visitor->insn(explorer, path, *ret)
				       : CW_CONTINUE;
}

static enum cw_visit_result run_delay_slot(struct cw_explorer *explorer, struct cw_path *path,
					   const struct cw_insn *transfer)
{
	const struct cw_insn *slot;

	path->address += transfer->size;
	enum cw_visit_result visited = visit_insn(explorer, path, &slot);
	if (visited == CW_CONTINUE)
		run_insn(explorer, path, slot);
	path->address -= transfer->size;
	return visited;
}

/* What a branch reveals: the size of a jump table, or where a loop of stack probes ends. */
static void learn(const struct cw_arch *arch, struct cw_path *path, enum cw_condition condition,
		  bool holds)
{
	struct cw_state *state = &path->state;
	bool equal = condition == (holds ? CW_IF_EQUAL : CW_IF_NOT_EQUAL);
	bool at_most = condition == (holds ? CW_IF_BELOW_OR_EQUAL : CW_IF_ABOVE);
	bool below = condition == (holds ? CW_IF_BELOW : CW_IF_ABOVE_OR_EQUAL);

	path->table_size = 0;
	if (state->compared == CW_NO_REG)
		return;
	if ((at_most || below) && state->comparand.atom == CW_ATOM_ZERO &&
	    (uint64_t)state->comparand.offset < UINT16_MAX)
		path->table_size = (uint32_t)state->comparand.offset + at_most;
	if (equal && state->compared == arch->sp)
		state->regs[arch->sp] = state->comparand;
	else if (equal && state->compared_with == arch->sp)
		state->regs[arch->sp] = state->regs[state->compared];
}

static enum cw_visit_result leave(struct cw_explorer *explorer, struct cw_path *path,
				  struct cw_path_exit *exit)
{
	struct cw_code_context *code = explorer->code;
	const struct cw_arch *arch = code->arch;

	if (exit->kind != CW_VIA_RETURN && arch->call_push) {
		struct cw_insn pop = { .op_count = 0 };
		cw_emit_memory(&pop, CW_OP_LOAD, CW_TEMP, arch->sp, 0, arch->call_push);
		cw_state_run(code, &path->state, &pop);
		exit->return_address = path->state.regs[CW_TEMP];
		exit->cfa = cw_value_plus(path->state.regs[arch->sp], arch->call_push);
	} else if (exit->kind != CW_VIA_RETURN) {
		exit->return_address = path->state.regs[arch->link];
	}
	if (explorer->visitor->exit && explorer->visitor->exit(explorer, path, exit) == CW_DONE)
		return CW_DONE;
	return CW_PRUNE;
}

/* CW_CONTINUE if the path has one way to go, and has been moved there. */
static enum cw_visit_result jump(struct cw_explorer *explorer, struct cw_path *path,
				 struct cw_path_exit *exit)
{
	struct cw_code_context *code = explorer->code;
	const struct cw_atom *atom = cw_atom_of(code, exit->target);
	uint64_t slot;

	if (exit->target.atom == CW_ATOM_ZERO) {
		path->address = cw_arch_address(code->arch, (uint64_t)exit->target.offset);
		return CW_CONTINUE;
	}

	exit->kind = CW_VIA_INDIRECT;
	if (cw_slot_of(code, path->address, exit->target, &slot)) {
		exit->kind = CW_VIA_IMPORT;
	} else if (atom && atom->kind != CW_ATOM_LOADED) {
		/* A table of whole pointers may as well hold functions as labels. */
		bool holds_pointers = atom->size == code->arch->word && !exit->target.offset;
		if (cw_branch_to_table(explorer, path, exit->target))
			return CW_PRUNE;
		exit->kind = holds_pointers ? CW_VIA_INDIRECT : CW_VIA_SWITCH;
	}
	return leave(explorer, path, exit);
}

static enum cw_visit_result take_transfer(struct cw_explorer *explorer, struct cw_path *path,
					  const struct cw_insn *insn)
{
	const struct cw_arch *arch = explorer->code->arch;
	struct cw_value sp_before = path->state.regs[arch->sp];
	struct cw_path_exit exit = { .next = cw_insn_end(explorer->code, path->address, insn) };
	enum cw_visit_result visited = CW_CONTINUE;

	run_insn(explorer, path, insn);
	exit.target = insn->target_reg == CW_NO_REG ? cw_constant(insn->target)
						    : path->state.regs[insn->target_reg];
	if (insn->delay == CW_DELAY_ALWAYS || insn->delay == CW_DELAY_IF_TAKEN)
		visited = run_delay_slot(explorer, path, insn);
	if (visited != CW_CONTINUE)
		return visited;

	exit.cfa = arch->call_push ? cw_value_plus(sp_before, arch->call_push)
				   : path->state.regs[arch->sp];
	/* Once it is saved, the link register may serve for a jump through a table. */
	const struct cw_atom *atom = cw_atom_of(explorer->code, exit.target);
	if (insn->flow == CW_FLOW_JUMP || (insn->flow == CW_FLOW_RETURN && !arch->call_push &&
					   atom && atom->kind == CW_ATOM_ENTRY))
		return jump(explorer, path, &exit);
	if (insn->flow == CW_FLOW_RETURN) {
		exit.return_address = cw_value_plus(exit.target, -(int64_t)arch->return_offset);
		return leave(explorer, path, &exit);
	}

	path->call_target = exit.target;
	if (explorer->visitor->call)
		visited = explorer->visitor->call(explorer, path, exit.next);
	if (visited != CW_CONTINUE)
		return visited;
	/* Looking into the callee can wait until no safer path is left. */
	path->at_call = true;
	cw_explore_branch(explorer, path, path->address, CW_RISK_CALL);
	return CW_PRUNE;
}

static enum cw_visit_result fork_at(struct cw_explorer *explorer, struct cw_path *path,
				    const struct cw_insn *insn)
{
	struct cw_code_context *code = explorer->code;
	struct cw_path taken;

	cw_path_copy(&taken, path);
	cw_state_compare(code, &taken.state, insn);
	learn(code->arch, &taken, insn->condition, true);

	enum cw_visit_result visited = take_transfer(explorer, &taken, insn);
	if (visited == CW_DONE)
		return visited;
	if (visited == CW_CONTINUE)
		cw_explore_branch(explorer, &taken, taken.address, 0);

	cw_state_compare(code, &path->state, insn);
	learn(code->arch, path, insn->condition, false);
	if (insn->flow == CW_FLOW_JUMP)
		cw_state_clobber(code, &path->state, insn->clobbers);
	if (insn->delay == CW_DELAY_IF_TAKEN)
		path->address = cw_insn_end(code, path->address, insn);
	else
		path->address += insn->size;
	return cw_visit_block(explorer, path) ? CW_CONTINUE : CW_PRUNE;
}

/* One path runs the predicated instructions, and another skips them. */
static void skip_predicated(struct cw_explorer *explorer, const struct cw_path *path,
			    unsigned count)
{
	uint64_t address = path->address;

	for (unsigned i = 0; i < count; i++) {
		const struct cw_insn *insn = cw_insn_at(explorer->code, address);
		if (!insn)
			return;
		address += insn->size;
	}
	cw_explore_branch(explorer, path, address, 0);
}

/* Arguments are popped before their block ends, unless the call never returns. */
static bool leaves_arguments(const struct cw_arch *arch, struct cw_path *path)
{
	int64_t depth;
	bool leaves = path->owes_pop &&
		      cw_stack_depth(arch, path->call_sp, path->state.regs[arch->sp], &depth) &&
		      depth >= 0;

	path->owes_pop = false;
	path->pushed = 0;
	return leaves;
}

static enum cw_visit_result advance(struct cw_explorer *explorer, struct cw_path *path)
{
	const struct cw_insn *insn;
	enum cw_visit_result visited = visit_insn(explorer, path, &insn);

	if (visited != CW_CONTINUE)
		return visited;
	if (insn->flow == CW_FLOW_STOP)
		return CW_PRUNE;
	if (insn->condition != CW_ALWAYS && leaves_arguments(explorer->code->arch, path)) {
		cw_explore_branch(explorer, path, path->address, CW_RISK_GUESS);
		return CW_PRUNE;
	}
	if (insn->flow != CW_FLOW_NEXT && insn->condition != CW_ALWAYS)
		return fork_at(explorer, path, insn);
	if (insn->flow != CW_FLOW_NEXT) {
		visited = take_transfer(explorer, path, insn);
		return visited == CW_CONTINUE && !cw_visit_block(explorer, path) ? CW_PRUNE
										 : visited;
	}

	run_insn(explorer, path, insn);
	path->address += insn->size;
	if (insn->predicates)
		skip_predicated(explorer, path, insn->predicates);
	return CW_CONTINUE;
}

bool cw_explore(struct cw_explorer *explorer)
{
	struct cw_path path;

	while (explorer->pending.count && explorer->budget) {
		cw_take_safest_path(explorer, &path);
		if (path.at_call) {
			cw_cross_call(explorer, &path);
			continue;
		}

		enum cw_visit_result visited =
			cw_visit_block(explorer, &path) ? CW_CONTINUE : CW_PRUNE;
		while (visited == CW_CONTINUE)
			visited = advance(explorer, &path);
		if (visited == CW_DONE)
			return true;
	}
	return false;
}
