#include "values/frame_stores.h"

#include "code/callee.h"
#include "code/imports.h"

#include <string.h>

enum {
	MAX_FUNCTION_SIZE = 32 * 1024,
	MAX_PROLOGUE = 32, /* instructions */
	EXPLORED_INSTRUCTIONS = 32 * 1024,
};

enum access_kind {
	STORED,
	POINTED_TO, /* whoever gets the pointer may write there */
	INDEXED,    /* the offset is only a part of the address */
};

struct access {
	uint64_t pc;
	int64_t offset; /* from the sp at the function's entry */
	uint8_t size, kind;
};

struct jump {
	uint64_t from, to;
};

/* What one function does, whichever frame runs it. The arrays are in the scratch arena. */
struct stores {
	uint64_t understood_end; /* the code before this was all explored */
	struct {
		const struct access *items;
		size_t count;
	} accesses;
	struct {
		const struct jump *items;
		size_t count;
	} back_jumps;
};

struct survey {
	struct cw_value_context *context;
	struct cw_range code;
	bool *explored; /* for each byte */
	CW_VECTOR(struct access) accesses;
	CW_VECTOR(struct jump) back_jumps;
	CW_VECTOR(uint64_t) callees;
	bool has_second_return; /* from some call, so that later code may have run already */
};

static bool is_in_frame(const struct cw_arch *arch, const struct cw_state *state, unsigned reg)
{
	return reg < CW_OP_REGS && cw_value_register(state->regs[reg]) == arch->sp;
}

static void note_op(struct survey *survey, const struct cw_arch *arch, const struct cw_state *state,
		    uint64_t pc, const struct cw_op *op)
{
	bool is_store = op->kind == CW_OP_STORE;

	if (is_store && is_in_frame(arch, state, op->reg))
		cw_vector_push(&survey->accesses,
			       (struct access){ pc, state->regs[op->reg].offset, 1, POINTED_TO });
	if (op->kind == CW_OP_LOAD || op->kind == CW_OP_COMPARE ||
	    (!is_store && op->reg == arch->sp))
		return;
	if (is_in_frame(arch, state, op->index))
		cw_vector_push(&survey->accesses, (struct access){ pc, 0, 1, INDEXED });
	if (!is_in_frame(arch, state, op->base))
		return;

	struct cw_value address = cw_value_plus(state->regs[op->base], op->constant);
	bool is_plain = op->index == CW_NO_REG && (is_store || op->kind == CW_OP_SET);
	enum access_kind kind = is_store ? STORED : POINTED_TO;
	cw_vector_push(&survey->accesses,
		       (struct access){ pc, address.offset, is_store ? CW_MAX(op->size, 1) : 1,
					is_plain ? kind : INDEXED });
}

static enum cw_visit_result note_insn(struct cw_explorer *explorer, const struct cw_path *path,
				      const struct cw_insn *insn)
{
	struct survey *survey = explorer->context;
	struct cw_state state;

	if (!cw_range_has(survey->code, path->address))
		return CW_PRUNE;
	survey->explored[path->address - survey->code.start] = true;
	memcpy(&state, &path->state, cw_state_size(&path->state));
	for (size_t i = 0; i < insn->op_count; i++) {
		struct cw_insn single = { .op_count = 1, .ops = { insn->ops[i] } };

		note_op(survey, explorer->code->arch, &state, path->address, single.ops);
		cw_state_run(explorer->code, &state, &single);
	}
	return CW_CONTINUE;
}

static enum cw_visit_result note_call(struct cw_explorer *explorer, const struct cw_path *path,
				      uint64_t return_address)
{
	struct survey *survey = explorer->context;
	struct cw_import import;
	uint64_t slot;

	(void)return_address;
	if (path->call_target.atom == CW_ATOM_ZERO)
		cw_vector_push(&survey->callees, (uint64_t)path->call_target.offset);
	else if (cw_slot_of(explorer->code, path->address, path->call_target, &slot) &&
		 cw_import_at(explorer->code, slot, &import))
		survey->has_second_return |= survey->context->returns_twice(import.name);
	return CW_CONTINUE;
}

/* False if the budget ran out first. */
static bool explore(struct cw_value_context *context, struct survey *survey)
{
	static const struct cw_visitor visitor = { .insn = note_insn, .call = note_call };
	struct cw_explorer explorer = { .code = context->code,
					.visitor = &visitor,
					.context = survey,
					.budget = EXPLORED_INSTRUCTIONS };
	struct cw_symbol symbol;

	cw_explore_function(&explorer, survey->code.start);
	CW_EACH (callee, survey->callees) {
		uint64_t target = cw_callee_address(
			context->code, cw_arch_address(context->space->dump->arch, *callee));

		if (cw_symbols_at(context->symbols, target & ~context->space->dump->arch->mode_bits,
				  &symbol))
			survey->has_second_return |= context->returns_twice(symbol.name);
	}
	return explorer.budget > 0;
}

/* Also of code that no path explored, such as an exception's landing pad. Returns its start. */
static uint64_t list_back_jumps(struct cw_code_context *code, struct survey *survey)
{
	uint64_t understood_end = survey->code.end;

	for (uint64_t pc = survey->code.start; pc < survey->code.end;) {
		const struct cw_insn *insn = cw_insn_at(code, pc);

		if (!insn || !(survey->explored[pc - survey->code.start] || insn->is_padding))
			understood_end = CW_MIN(understood_end, pc);
		if (!insn)
			break;

		/* A jump to the entry begins a new call; an indirect one may go anywhere. */
		uint64_t to = insn->target_reg == CW_NO_REG ? insn->target : survey->code.start + 1;
		if (insn->flow == CW_FLOW_JUMP && to > survey->code.start && to <= pc)
			cw_vector_push(&survey->back_jumps, (struct jump){ pc, to });
		pc += insn->size;
	}
	return understood_end;
}

static void survey_function(struct cw_value_context *context, struct cw_range code,
			    struct stores *ret)
{
	struct survey survey = { .context = context,
				 .code = code,
				 .explored = cw_alloc(code.end - code.start, sizeof(bool)) };

	if (survey.explored && cw_code_begin(context->code) && explore(context, &survey) &&
	    !survey.has_second_return) {
		ret->understood_end = list_back_jumps(context->code, &survey);
		ret->accesses.items = cw_arena_copy(&context->scratch, survey.accesses.items,
						    survey.accesses.count, sizeof(struct access));
		ret->accesses.count = ret->accesses.items ? survey.accesses.count : 0;
		ret->back_jumps.items = cw_arena_copy(&context->scratch, survey.back_jumps.items,
						      survey.back_jumps.count, sizeof(struct jump));
		ret->back_jumps.count = ret->back_jumps.items ? survey.back_jumps.count : 0;
	}
	free(survey.explored);
	cw_vector_deinit(&survey.accesses);
	cw_vector_deinit(&survey.back_jumps);
	cw_vector_deinit(&survey.callees);
}

/* NULL for a function in several parts, whose addresses tell nothing of its order. */
static const struct stores *stores_of(const struct cw_activation *frame, uint64_t mode)
{
	struct cw_value_context *context = frame->context;
	Dwarf_Die function = frame->scopes->items[0];
	Dwarf_Addr base, start, end, other;
	ptrdiff_t next = dwarf_ranges(&function, 0, &base, &start, &end);

	if (next <= 0 || end - start - 1 >= MAX_FUNCTION_SIZE ||
	    dwarf_ranges(&function, next, &base, &other, &other))
		return NULL;

	uint64_t entry = (start + frame->scopes->module->bias) | mode;
	struct stores *stores = cw_map_get(&context->stores, entry);
	if (stores)
		return stores;
	stores = CW_NEW(&context->scratch, struct stores, 1);
	if (!stores || !cw_map_put(&context->stores, entry, stores))
		return NULL;
	survey_function(context, (struct cw_range){ entry, entry + end - start }, stores);
	return stores;
}

/*
 * The end of the code that may have run: up to `pc`, and the rest of any loop around it. A loop
 * that leaves the variable's block makes a new variable with each round.
 */
static uint64_t end_of_past(const struct cw_activation *frame, const struct stores *stores,
			    Dwarf_Die *scope, uint64_t pc)
{
	uint64_t bias = frame->scopes->module->bias, end = pc;

	CW_EACH (jump, stores->back_jumps) {
		if (jump->from >= end && jump->to <= end && dwarf_haspc(scope, jump->from - bias) &&
		    dwarf_haspc(scope, jump->to - bias))
			end = jump->from + 1;
	}
	return end;
}

bool cw_is_first_written_later(const struct cw_activation *frame, Dwarf_Die *scope,
			       struct cw_range slot, bool is_indexable)
{
	const struct cw_arch *arch = frame->context->space->dump->arch;
	const struct cw_stack_frame *own = &frame->context->stack->frames.items[frame->physical];
	uint64_t mode = frame->regs.value[arch->pc] & arch->mode_bits, entry_sp = frame->entry_sp;
	const struct stores *stores = entry_sp ? stores_of(frame, mode) : NULL;

	if (!stores)
		return false;

	uint64_t past = end_of_past(frame, stores, scope, own->pc | mode);
	int64_t start = (int64_t)(slot.start - entry_sp), end = (int64_t)(slot.end - entry_sp);
	bool is_written = false;

	if (past > stores->understood_end)
		return false;
	CW_EACH (access, stores->accesses) {
		bool overlaps =
			access->kind != INDEXED && access->offset < end &&
			cw_value_plus((struct cw_value){ access->offset }, access->size).offset >
				start;
		bool may_reach =
			is_indexable && (access->kind == INDEXED ||
					 (access->kind == POINTED_TO && access->offset == end));

		if (access->pc < past && (overlaps || may_reach))
			return false;
		/* That some instruction names the slot shows that the others would be seen too. */
		is_written |= overlaps;
	}
	return is_written;
}

/* The pc with its mode bits, if it is the instruction at which the frame was interrupted. */
static bool find_interruption(const struct cw_activation *frame, uint64_t *ret)
{
	struct cw_value_context *context = frame->context;
	const struct cw_stack_frame *own = &frame->context->stack->frames.items[frame->physical];

	*ret = own->pc | (frame->regs.value[context->space->dump->arch->pc] &
			  context->space->dump->arch->mode_bits);
	return own->interrupted && !own->is_past_trap && cw_code_begin(context->code);
}

static bool sets_up_frame(const struct cw_arch *arch, const struct cw_insn *insn, unsigned reg)
{
	for (const struct cw_op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind == CW_OP_SET && op->reg == reg && op->base == arch->sp &&
		    (reg != arch->sp || (op->constant < 0) != arch->stack_grows_up))
			return true;
	return false;
}

bool cw_precedes_frame_setup(const struct cw_activation *frame, unsigned reg)
{
	struct cw_code_context *code = frame->context->code;
	Dwarf_Die function = frame->scopes->items[0];
	Dwarf_Addr entry;
	uint64_t pc;

	if (!find_interruption(frame, &pc) || dwarf_entrypc(&function, &entry))
		return false;

	uint64_t at = (entry + frame->scopes->module->bias) | (pc & code->arch->mode_bits);
	for (int i = 0; i < MAX_PROLOGUE; i++) {
		const struct cw_insn *insn = cw_insn_at(code, at);

		if (!insn || insn->flow != CW_FLOW_NEXT)
			break;
		if (at >= pc && sets_up_frame(code->arch, insn, reg))
			return pc >= entry + frame->scopes->module->bias;
		at += insn->size;
	}
	return false;
}

bool cw_is_at_return(const struct cw_activation *frame)
{
	uint64_t pc;
	const struct cw_insn *insn =
		find_interruption(frame, &pc) ? cw_insn_at(frame->context->code, pc) : NULL;

	return insn && insn->flow == CW_FLOW_RETURN && insn->condition == CW_ALWAYS;
}
