#include "code/provenance.h"

#include "code/emulator.h"
#include "code/imports.h"

enum {
	MAX_PROVENANCES = 1024,
	MAX_DEPTH = 128,
	MAX_DEFINITIONS = 4,
	MAX_FRAME_SIZE = 8 << 20,
	MAX_LENT_OBJECT = 64, /* how far above a taken address a slot may belong to that object */
};

static const struct cw_arch *arch_of(const struct cw_provenance *provenance)
{
	return provenance->call->search->code->arch;
}

static struct cw_provenance *new_provenance(struct cw_stopped_call *call,
					    const struct cw_provenance *user,
					    struct cw_flow_node *use, size_t position, unsigned reg)
{
	struct cw_provenance_search *search = call->search;
	unsigned depth = user ? user->depth + 1 : 0;

	if (reg == CW_NO_REG || depth > MAX_DEPTH || ++search->provenances > MAX_PROVENANCES)
		return NULL;

	struct cw_provenance provenance = {
		call,         use,   (uint8_t)position,
		(uint8_t)reg, depth, .precedes_call = user && user->precedes_call
	};
	return cw_arena_copy(search->arena, &provenance, 1, sizeof(provenance));
}

struct cw_provenance *cw_provenance_at_stop(struct cw_stopped_call *call, unsigned reg)
{
	return new_provenance(call, NULL, call->stop, 0, reg);
}

struct cw_provenance *cw_provenance_of_target(struct cw_stopped_call *call,
					      struct cw_flow_node *transfer)
{
	return new_provenance(call, NULL, transfer, transfer->insn->op_count,
			      transfer->insn->target_reg);
}

static void define_by_operation(struct cw_provenance *provenance, struct cw_flow_node *node,
				const struct cw_op *op)
{
	size_t position = (size_t)(op - node->insn->ops);

	provenance->is_traced = true;
	provenance->definition = node;
	provenance->op = op;
	provenance->base = new_provenance(provenance->call, provenance, node, position, op->base);
	provenance->index = new_provenance(provenance->call, provenance, node, position, op->index);
	if ((provenance->base || op->base == CW_NO_REG) &&
	    (provenance->index || op->index == CW_NO_REG))
		provenance->kind = CW_PROVENANCE_OPERATION;
}

struct cw_provenance *cw_provenance_of_operation(struct cw_stopped_call *call, unsigned position)
{
	struct cw_provenance *provenance =
		new_provenance(call, NULL, call->stop, position, CW_TEMP);

	if (provenance)
		define_by_operation(provenance, call->stop, &call->stop->insn->ops[position]);
	return provenance;
}

/* The last of the first `count` operations that writes the register. */
static const struct cw_op *last_write(const struct cw_insn *insn, size_t count, unsigned reg)
{
	while (count-- > 0)
		if (cw_writes_register(&insn->ops[count]) && insn->ops[count].reg == reg)
			return &insn->ops[count];
	return NULL;
}

static bool is_clobbered(const struct cw_arch *arch, const struct cw_insn *insn, unsigned reg)
{
	return (insn->clobbers & CW_BIT(reg)) || (insn->flow == CW_FLOW_CALL && reg != arch->sp &&
						  !(arch->callee_saved & CW_BIT(reg)));
}

static bool adds_constant(const struct cw_op *op)
{
	return op->kind == CW_OP_SET && op->base == op->reg && op->index == CW_NO_REG;
}

/* Sums what some operations add to the register. False if they change it otherwise. */
static bool sum_additions(const struct cw_insn *insn, size_t first, size_t end, unsigned reg,
			  int64_t *sum)
{
	for (const struct cw_op *op = insn->ops + first; op < insn->ops + end; op++) {
		if (!cw_writes_register(op) || op->reg != reg)
			continue;
		if (!adds_constant(op))
			return false;
		*sum = (int64_t)((uint64_t)*sum + (uint64_t)op->constant);
	}
	return true;
}

/* The instructions that may have given a register, or a slot of the frame, its value. */
struct definitions {
	const struct cw_provenance *provenance;
	bool passes_steps;
	struct definition {
		struct cw_flow_node *node;
		const struct cw_op *op; /* NULL for a call */
	} items[MAX_DEFINITIONS];
	size_t count;
};

static enum cw_walk_step add_definition(struct definitions *found, struct cw_flow_node *node,
					const struct cw_op *op)
{
	if (found->count == MAX_DEFINITIONS)
		return CW_WALK_FAIL;
	found->items[found->count++] = (struct definition){ node, op };
	return CW_WALK_END_PATH;
}

static enum cw_walk_step seek_definition(void *context, struct cw_flow_node *node, int64_t *carried)
{
	struct definitions *found = context;
	const struct cw_arch *arch = arch_of(found->provenance);
	const struct cw_insn *insn = node->insn;
	unsigned reg = found->provenance->reg;

	(void)carried;
	if (insn->flow == CW_FLOW_CALL && arch->result == CW_BIT(reg))
		return add_definition(found, node, NULL);
	if (is_clobbered(arch, insn, reg))
		return CW_WALK_FAIL;

	const struct cw_op *op = last_write(insn, insn->op_count, reg);
	if (!op ||
	    (found->passes_steps && sum_additions(insn, 0, insn->op_count, reg, &(int64_t){ 0 })))
		return CW_WALK_ON;
	return add_definition(found, node, op);
}

/* NULL stands for the function's entry. */
static void define(struct cw_provenance *provenance, const struct definition *definition)
{
	struct cw_provenance *result = provenance->call->result;

	provenance->is_traced = true;
	if (definition && definition->op) {
		define_by_operation(provenance, definition->node, definition->op);
	} else if (definition) {
		provenance->kind = CW_PROVENANCE_CALL;
		provenance->definition = definition->node;
	} else if (!result) {
		provenance->kind = CW_PROVENANCE_ENTRY;
		provenance->definition = provenance->call->graph->entry;
	} else if (provenance->reg != arch_of(provenance)->sp) { /* its frame is gone */
		static const struct cw_op copy = { CW_OP_SET, .index = CW_NO_REG };

		provenance->op = &copy;
		provenance->base = new_provenance(result->call, provenance, result->definition, 0,
						  provenance->reg);
		provenance->kind =
			provenance->base ? CW_PROVENANCE_OPERATION : CW_PROVENANCE_UNKNOWN;
	}
}

/* The same register just after one of its definitions, where nothing else can have set it. */
static struct cw_provenance *alternative(struct cw_provenance *provenance,
					 const struct definition *definition)
{
	struct cw_flow_graph *graph = provenance->call->graph;
	struct cw_flow_node *after =
		definition ? cw_flow_node_at(graph, definition->node->address +
							    definition->node->insn->size)
			   : graph->entry;
	struct cw_provenance *one =
		after ? new_provenance(provenance->call, provenance, after, 0, provenance->reg)
		      : NULL;

	if (one) {
		define(one, definition);
		one->is_evaluated = true; /* it may not have run at all */
	}
	return one;
}

static void define_by_any(struct cw_provenance *provenance, const struct definitions *found,
			  bool reached_entry)
{
	struct cw_provenance *rest = alternative(provenance, reached_entry ? NULL : found->items);

	for (size_t i = !reached_entry; i < found->count && rest; i++) {
		struct cw_provenance *either =
			i + 1 == found->count ? provenance
					      : new_provenance(provenance->call, provenance,
							       provenance->use, 0, provenance->reg);

		if (!either)
			return;
		either->is_traced = true;
		either->base = rest;
		either->index = alternative(provenance, &found->items[i]);
		either->kind = either->index ? CW_PROVENANCE_EITHER : CW_PROVENANCE_UNKNOWN;
		rest = either;
	}
}

static bool find_definitions(struct cw_provenance *provenance, struct definitions *found,
			     bool *ret_reached_entry)
{
	struct cw_backward_walk walk = { seek_definition, found,
					 &provenance->call->search->budget };
	bool ok = cw_walk_backward(provenance->call->graph, provenance->use, &walk);

	provenance->precedes_call |= walk.crossed_call;
	*ret_reached_entry = walk.reached_entry;
	return ok;
}

enum cw_provenance_kind cw_trace_provenance(struct cw_provenance *provenance)
{
	if (!provenance || provenance->is_traced)
		return provenance ? provenance->kind : CW_PROVENANCE_UNKNOWN;
	provenance->is_traced = true;

	const struct cw_op *op =
		last_write(provenance->use->insn, provenance->position, provenance->reg);
	struct definitions found = { provenance }, first = { provenance, .passes_steps = true };
	bool reached_entry, first_is_entry;

	if (op) {
		define_by_operation(provenance, provenance->use, op);
	} else if (provenance->reg >= CW_MAX_REGS ||
		   !find_definitions(provenance, &found, &reached_entry)) {
		return CW_PROVENANCE_UNKNOWN;
	} else if (found.count + reached_entry == 1) {
		define(provenance, reached_entry ? NULL : found.items);
	} else if (find_definitions(provenance, &first, &first_is_entry) &&
		   first.count + first_is_entry == 1) {
		provenance->base = alternative(provenance, first_is_entry ? NULL : first.items);
		provenance->kind = provenance->base ? CW_PROVENANCE_STEPPED : CW_PROVENANCE_UNKNOWN;
	} else if (found.count) {
		define_by_any(provenance, &found, reached_entry);
	}
	return provenance->kind;
}

/* Undoes what was added to a register between its use and the stop. */
struct undoing {
	const struct cw_provenance *provenance;
	bool has_arrived;
	int64_t added;
};

static enum cw_walk_step undo_additions(void *context, struct cw_flow_node *node, int64_t *carried)
{
	struct undoing *undoing = context;
	const struct cw_provenance *provenance = undoing->provenance;
	bool is_use = node == provenance->use;

	if (is_clobbered(arch_of(provenance), node->insn, provenance->reg) ||
	    !sum_additions(node->insn, is_use ? provenance->position : 0, node->insn->op_count,
			   provenance->reg, carried))
		return CW_WALK_FAIL;
	if (!is_use)
		return CW_WALK_ON;
	undoing->has_arrived = true;
	undoing->added = *carried;
	return CW_WALK_END_PATH;
}

static bool value_from_registers(struct cw_provenance *provenance, uint64_t *ret)
{
	struct cw_stopped_call *call = provenance->call;
	struct undoing undoing = { provenance };
	struct cw_backward_walk walk = { undo_additions, &undoing, &call->search->budget };

	if (provenance->reg >= CW_MAX_REGS || !cw_regs_has(&call->regs, provenance->reg))
		return false;
	if (provenance->use == call->stop
		    ? last_write(provenance->use->insn, provenance->position, provenance->reg) !=
			      NULL
		    : !cw_walk_backward(call->graph, call->stop, &walk) || !undoing.has_arrived)
		return false;
	*ret = call->regs.value[provenance->reg] - (uint64_t)undoing.added;
	return true;
}

bool cw_provenance_is_frame_base(struct cw_provenance *provenance)
{
	const struct cw_arch *arch = provenance ? arch_of(provenance) : NULL;

	if (!provenance || provenance->reg == arch->sp)
		return provenance != NULL;

	const struct cw_regs *regs = &provenance->call->regs;
	return provenance->reg == arch->fp && provenance->call->graph->has_frame_pointer &&
	       (!cw_regs_has(regs, arch->sp) || !cw_regs_has(regs, arch->fp) ||
		regs->value[arch->fp] - regs->value[arch->sp] < MAX_FRAME_SIZE);
}

/* `carried` is what was added to the base since. A store that overlaps the slot counts. */
static enum cw_walk_step seek_store(void *context, struct cw_flow_node *node, int64_t *carried)
{
	struct definitions *found = context;
	const struct cw_op *load = found->provenance->op;

	if (node->insn->clobbers & CW_BIT(load->base))
		return CW_WALK_FAIL;
	for (size_t i = node->insn->op_count; i-- > 0;) {
		const struct cw_op *op = &node->insn->ops[i];
		uint64_t distance =
			(uint64_t)load->constant + (uint64_t)*carried - (uint64_t)op->constant;

		if (op->kind == CW_OP_STORE && op->base == load->base && op->index == CW_NO_REG &&
		    (distance < op->size || -distance < load->size))
			return distance || op->size != load->size ? CW_WALK_FAIL
								  : add_definition(found, node, op);
		if (!sum_additions(node->insn, i, i + 1, load->base, carried))
			return CW_WALK_FAIL;
	}
	return CW_WALK_ON;
}

/* A slot whose address is taken may be written through that, and so is no spill. */
static enum cw_walk_step seek_spill(void *context, struct cw_flow_node *node, int64_t *carried)
{
	const struct cw_op *load = ((const struct definitions *)context)->provenance->op;
	uint64_t slot = (uint64_t)load->constant + (uint64_t)*carried;

	for (size_t i = 0; i < node->insn->op_count; i++) {
		const struct cw_op *op = &node->insn->ops[i];

		if (op->kind == CW_OP_SET && op->reg != load->base && op->reg < CW_MAX_REGS &&
		    (op->base == CW_NO_REG ? op->index : op->base) == load->base &&
		    slot - (uint64_t)op->constant < MAX_LENT_OBJECT)
			return CW_WALK_FAIL;
	}
	return seek_store(context, node, carried);
}

static bool is_frame_load(struct cw_provenance *provenance)
{
	return cw_provenance_is(provenance, CW_OP_LOAD) && !provenance->index &&
	       cw_provenance_is_frame_base(provenance->base);
}

struct cw_provenance *cw_provenance_of_spill(struct cw_provenance *load)
{
	struct definitions found = { load };
	struct cw_backward_walk walk = { seek_spill, &found, &load->call->search->budget };

	if (!is_frame_load(load) || !cw_walk_backward(load->call->graph, load->definition, &walk) ||
	    walk.reached_entry || found.count != 1)
		return NULL;

	const struct definition *store = found.items;
	struct cw_provenance *stored =
		new_provenance(load->call, load, store->node,
			       (size_t)(store->op - store->node->insn->ops), store->op->reg);
	if (stored)
		stored->precedes_call |= walk.crossed_call;
	return stored;
}

struct cw_provenance *cw_provenance_in_callee(struct cw_provenance *result,
					      struct cw_flow_graph *callee)
{
	struct cw_provenance_search *search = result->call->search;
	struct cw_stopped_call *call = CW_NEW(search->arena, struct cw_stopped_call, 1);

	if (!call || !callee || callee->returns.count != 1 || callee->jumps_out.count)
		return NULL;
	*call = (struct cw_stopped_call){ search, callee, callee->returns.items[0],
					  .result = result };
	return new_provenance(call, result, call->stop, 0, result->reg);
}

static enum cw_walk_step seek_later_store(void *context, struct cw_flow_node *node,
					  int64_t *carried)
{
	const struct definitions *found = context;

	return node == found->provenance->definition ? CW_WALK_END_PATH
						     : seek_store(context, node, carried);
}

/* As by `items[i++]`. */
static bool is_overwritten(struct cw_provenance *load)
{
	struct cw_stopped_call *call = load->call;
	struct definitions found = { load };
	struct cw_backward_walk walk = { seek_later_store, &found, &call->search->budget };

	if (load->definition != call->stop)
		cw_walk_backward(call->graph, call->stop, &walk);
	return found.count;
}

bool cw_provenance_address(struct cw_provenance *access, uint64_t *ret)
{
	uint64_t base = 0, index = 0;

	if (cw_trace_provenance(access) != CW_PROVENANCE_OPERATION ||
	    (access->base && !cw_provenance_value(access->base, &base)) ||
	    (access->index && !cw_provenance_value(access->index, &index)))
		return false;
	index <<= access->op->shift % 64;
	*ret = cw_arch_address(arch_of(access),
			       (access->op->kind == CW_OP_SUBTRACT ? base - index : base + index) +
				       (uint64_t)access->op->constant);
	return true;
}

static bool value_of_load(struct cw_provenance *load, uint64_t *ret)
{
	struct cw_code_context *code = load->call->search->code;
	unsigned size = load->op->size;
	uint64_t address;

	if (is_frame_load(load) && (!cw_provenance_address(load, &address) || is_overwritten(load)))
		return cw_provenance_value(cw_provenance_of_spill(load), ret);
	if (size < 1 || size > 8 || !cw_provenance_address(load, &address))
		return false;
	if (!cw_space_read_number(code->space, address, size, ret))
		return size == code->arch->word &&
		       cw_import_at(code, address, &(struct cw_import){ 0 }) &&
		       cw_relocated_pointer(code, address, ret);
	if (load->op->is_signed)
		*ret = (uint64_t)cw_sign_extend(*ret, size * 8);
	return true;
}

static bool value_from_operands(struct cw_provenance *provenance, uint64_t *ret)
{
	if (cw_trace_provenance(provenance) != CW_PROVENANCE_OPERATION)
		return false;
	switch (provenance->op->kind) {
	case CW_OP_SET:
	case CW_OP_SUBTRACT:
		return cw_provenance_address(provenance, ret);
	case CW_OP_LOAD:
		return value_of_load(provenance, ret);
	case CW_OP_AND:
		if (!cw_provenance_value(provenance->base, ret))
			return false;
		*ret &= (uint64_t)provenance->op->constant;
		return true;
	default:
		return false;
	}
}

bool cw_provenance_value(struct cw_provenance *provenance, uint64_t *ret)
{
	if (!provenance)
		return false;
	if (!provenance->is_evaluated) {
		provenance->is_evaluated = true;
		provenance->has_value = value_from_registers(provenance, &provenance->value) ||
					value_from_operands(provenance, &provenance->value);
		provenance->value = cw_arch_address(arch_of(provenance), provenance->value);
	}
	*ret = provenance->value;
	return provenance->has_value;
}
