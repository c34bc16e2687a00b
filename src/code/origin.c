#include "code/origin.h"

#include "code/emulator.h"
#include "code/imports.h"

enum {
	MAX_ORIGINS = 1024,
	MAX_DEPTH = 128,
	MAX_DEFINITIONS = 4,
	MAX_FRAME_SIZE = 8 << 20,
	MAX_LENT_OBJECT = 64, /* how far above a taken address a slot may belong to that object */
};

static const struct cw_arch *arch_of(const struct cw_origin *origin)
{
	return origin->call->search->code->arch;
}

static struct cw_origin *new_origin(struct cw_stopped_call *call, const struct cw_origin *user,
				    struct cw_flow_node *use, size_t position, unsigned reg)
{
	struct cw_origin_search *search = call->search;
	unsigned depth = user ? user->depth + 1 : 0;

	if (reg == CW_NO_REG || depth > MAX_DEPTH || ++search->origins > MAX_ORIGINS)
		return NULL;

	struct cw_origin origin = {
		call,         use,   (uint8_t)position,
		(uint8_t)reg, depth, .precedes_call = user && user->precedes_call
	};
	return cw_arena_copy(search->arena, &origin, 1, sizeof(origin));
}

struct cw_origin *cw_origin_at_stop(struct cw_stopped_call *call, unsigned reg)
{
	return new_origin(call, NULL, call->stop, 0, reg);
}

struct cw_origin *cw_origin_of_target(struct cw_stopped_call *call, struct cw_flow_node *transfer)
{
	return new_origin(call, NULL, transfer, transfer->insn->op_count,
			  transfer->insn->target_reg);
}

static void define_by_operation(struct cw_origin *origin, struct cw_flow_node *node,
				const struct cw_op *op)
{
	size_t position = (size_t)(op - node->insn->ops);

	origin->is_traced = true;
	origin->definition = node;
	origin->op = op;
	origin->base = new_origin(origin->call, origin, node, position, op->base);
	origin->index = new_origin(origin->call, origin, node, position, op->index);
	if ((origin->base || op->base == CW_NO_REG) && (origin->index || op->index == CW_NO_REG))
		origin->kind = CW_ORIGIN_OPERATION;
}

struct cw_origin *cw_origin_of_operation(struct cw_stopped_call *call, unsigned position)
{
	struct cw_origin *origin = new_origin(call, NULL, call->stop, position, CW_TEMP);

	if (origin)
		define_by_operation(origin, call->stop, &call->stop->insn->ops[position]);
	return origin;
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
	const struct cw_origin *origin;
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
	const struct cw_arch *arch = arch_of(found->origin);
	const struct cw_insn *insn = node->insn;
	unsigned reg = found->origin->reg;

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
static void define(struct cw_origin *origin, const struct definition *definition)
{
	struct cw_origin *result = origin->call->result;

	origin->is_traced = true;
	if (definition && definition->op) {
		define_by_operation(origin, definition->node, definition->op);
	} else if (definition) {
		origin->kind = CW_ORIGIN_CALL;
		origin->definition = definition->node;
	} else if (!result) {
		origin->kind = CW_ORIGIN_ENTRY;
		origin->definition = origin->call->graph->entry;
	} else if (origin->reg != arch_of(origin)->sp) { /* its frame is gone */
		static const struct cw_op copy = { CW_OP_SET, .index = CW_NO_REG };

		origin->op = &copy;
		origin->base = new_origin(result->call, origin, result->definition, 0, origin->reg);
		origin->kind = origin->base ? CW_ORIGIN_OPERATION : CW_ORIGIN_UNKNOWN;
	}
}

/* The same register just after one of its definitions, where nothing else can have set it. */
static struct cw_origin *alternative(struct cw_origin *origin, const struct definition *definition)
{
	struct cw_flow_graph *graph = origin->call->graph;
	struct cw_flow_node *after =
		definition ? cw_flow_node_at(graph, definition->node->address +
							    definition->node->insn->size)
			   : graph->entry;
	struct cw_origin *one =
		after ? new_origin(origin->call, origin, after, 0, origin->reg) : NULL;

	if (one) {
		define(one, definition);
		one->is_evaluated = true; /* it may not have run at all */
	}
	return one;
}

static void define_by_any(struct cw_origin *origin, const struct definitions *found,
			  bool reached_entry)
{
	struct cw_origin *rest = alternative(origin, reached_entry ? NULL : found->items);

	for (size_t i = !reached_entry; i < found->count && rest; i++) {
		struct cw_origin *either =
			i + 1 == found->count
				? origin
				: new_origin(origin->call, origin, origin->use, 0, origin->reg);

		if (!either)
			return;
		either->is_traced = true;
		either->base = rest;
		either->index = alternative(origin, &found->items[i]);
		either->kind = either->index ? CW_ORIGIN_EITHER : CW_ORIGIN_UNKNOWN;
		rest = either;
	}
}

static bool find_definitions(struct cw_origin *origin, struct definitions *found,
			     bool *ret_reached_entry)
{
	struct cw_backward_walk walk = { seek_definition, found, &origin->call->search->budget };
	bool ok = cw_walk_backward(origin->call->graph, origin->use, &walk);

	origin->precedes_call |= walk.crossed_call;
	*ret_reached_entry = walk.reached_entry;
	return ok;
}

enum cw_origin_kind cw_trace_origin(struct cw_origin *origin)
{
	if (!origin || origin->is_traced)
		return origin ? origin->kind : CW_ORIGIN_UNKNOWN;
	origin->is_traced = true;

	const struct cw_op *op = last_write(origin->use->insn, origin->position, origin->reg);
	struct definitions found = { origin }, first = { origin, .passes_steps = true };
	bool reached_entry, first_is_entry;

	if (op) {
		define_by_operation(origin, origin->use, op);
	} else if (origin->reg >= CW_MAX_REGS ||
		   !find_definitions(origin, &found, &reached_entry)) {
		return CW_ORIGIN_UNKNOWN;
	} else if (found.count + reached_entry == 1) {
		define(origin, reached_entry ? NULL : found.items);
	} else if (find_definitions(origin, &first, &first_is_entry) &&
		   first.count + first_is_entry == 1) {
		origin->base = alternative(origin, first_is_entry ? NULL : first.items);
		origin->kind = origin->base ? CW_ORIGIN_STEPPED : CW_ORIGIN_UNKNOWN;
	} else if (found.count) {
		define_by_any(origin, &found, reached_entry);
	}
	return origin->kind;
}

/* Undoes what was added to a register between its use and the stop. */
struct undoing {
	const struct cw_origin *origin;
	bool has_arrived;
	int64_t added;
};

static enum cw_walk_step undo_additions(void *context, struct cw_flow_node *node, int64_t *carried)
{
	struct undoing *undoing = context;
	const struct cw_origin *origin = undoing->origin;
	bool is_use = node == origin->use;

	if (is_clobbered(arch_of(origin), node->insn, origin->reg) ||
	    !sum_additions(node->insn, is_use ? origin->position : 0, node->insn->op_count,
			   origin->reg, carried))
		return CW_WALK_FAIL;
	if (!is_use)
		return CW_WALK_ON;
	undoing->has_arrived = true;
	undoing->added = *carried;
	return CW_WALK_END_PATH;
}

static bool value_from_registers(struct cw_origin *origin, uint64_t *ret)
{
	struct cw_stopped_call *call = origin->call;
	struct undoing undoing = { origin };
	struct cw_backward_walk walk = { undo_additions, &undoing, &call->search->budget };

	if (origin->reg >= CW_MAX_REGS || !cw_regs_has(&call->regs, origin->reg))
		return false;
	if (origin->use == call->stop
		    ? last_write(origin->use->insn, origin->position, origin->reg) != NULL
		    : !cw_walk_backward(call->graph, call->stop, &walk) || !undoing.has_arrived)
		return false;
	*ret = call->regs.value[origin->reg] - (uint64_t)undoing.added;
	return true;
}

bool cw_origin_is_frame_base(struct cw_origin *origin)
{
	const struct cw_arch *arch = origin ? arch_of(origin) : NULL;

	if (!origin || origin->reg == arch->sp)
		return origin != NULL;

	const struct cw_regs *regs = &origin->call->regs;
	return origin->reg == arch->fp && origin->call->graph->has_frame_pointer &&
	       (!cw_regs_has(regs, arch->sp) || !cw_regs_has(regs, arch->fp) ||
		regs->value[arch->fp] - regs->value[arch->sp] < MAX_FRAME_SIZE);
}

/* `carried` is what was added to the base since. A store that overlaps the slot counts. */
static enum cw_walk_step seek_store(void *context, struct cw_flow_node *node, int64_t *carried)
{
	struct definitions *found = context;
	const struct cw_op *load = found->origin->op;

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
	const struct cw_op *load = ((const struct definitions *)context)->origin->op;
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

static bool is_frame_load(struct cw_origin *origin)
{
	return cw_origin_is(origin, CW_OP_LOAD) && !origin->index &&
	       cw_origin_is_frame_base(origin->base);
}

struct cw_origin *cw_origin_of_spill(struct cw_origin *load)
{
	struct definitions found = { load };
	struct cw_backward_walk walk = { seek_spill, &found, &load->call->search->budget };

	if (!is_frame_load(load) || !cw_walk_backward(load->call->graph, load->definition, &walk) ||
	    walk.reached_entry || found.count != 1)
		return NULL;

	const struct definition *store = found.items;
	struct cw_origin *stored =
		new_origin(load->call, load, store->node,
			   (size_t)(store->op - store->node->insn->ops), store->op->reg);
	if (stored)
		stored->precedes_call |= walk.crossed_call;
	return stored;
}

struct cw_origin *cw_origin_in_callee(struct cw_origin *result, struct cw_flow_graph *callee)
{
	struct cw_origin_search *search = result->call->search;
	struct cw_stopped_call *call = CW_NEW(search->arena, struct cw_stopped_call, 1);

	if (!call || !callee || callee->returns.count != 1 || callee->jumps_out.count)
		return NULL;
	*call = (struct cw_stopped_call){ search, callee, callee->returns.items[0],
					  .result = result };
	return new_origin(call, result, call->stop, 0, result->reg);
}

static enum cw_walk_step seek_later_store(void *context, struct cw_flow_node *node,
					  int64_t *carried)
{
	const struct definitions *found = context;

	return node == found->origin->definition ? CW_WALK_END_PATH
						 : seek_store(context, node, carried);
}

/* As by `items[i++]`. */
static bool is_overwritten(struct cw_origin *load)
{
	struct cw_stopped_call *call = load->call;
	struct definitions found = { load };
	struct cw_backward_walk walk = { seek_later_store, &found, &call->search->budget };

	if (load->definition != call->stop)
		cw_walk_backward(call->graph, call->stop, &walk);
	return found.count;
}

bool cw_origin_address(struct cw_origin *access, uint64_t *ret)
{
	uint64_t base = 0, index = 0;

	if (cw_trace_origin(access) != CW_ORIGIN_OPERATION ||
	    (access->base && !cw_origin_value(access->base, &base)) ||
	    (access->index && !cw_origin_value(access->index, &index)))
		return false;
	index <<= access->op->shift % 64;
	*ret = cw_arch_address(arch_of(access),
			       (access->op->kind == CW_OP_SUBTRACT ? base - index : base + index) +
				       (uint64_t)access->op->constant);
	return true;
}

static bool value_of_load(struct cw_origin *load, uint64_t *ret)
{
	struct cw_code_context *code = load->call->search->code;
	unsigned size = load->op->size;
	uint64_t address;

	if (is_frame_load(load) && (!cw_origin_address(load, &address) || is_overwritten(load)))
		return cw_origin_value(cw_origin_of_spill(load), ret);
	if (size < 1 || size > 8 || !cw_origin_address(load, &address))
		return false;
	if (!cw_space_read_number(code->space, address, size, ret))
		return size == code->arch->word &&
		       cw_import_at(code, address, &(struct cw_import){ 0 }) &&
		       cw_relocated_pointer(code, address, ret);
	if (load->op->is_signed)
		*ret = (uint64_t)cw_sign_extend(*ret, size * 8);
	return true;
}

static bool value_from_operands(struct cw_origin *origin, uint64_t *ret)
{
	if (cw_trace_origin(origin) != CW_ORIGIN_OPERATION)
		return false;
	switch (origin->op->kind) {
	case CW_OP_SET:
	case CW_OP_SUBTRACT:
		return cw_origin_address(origin, ret);
	case CW_OP_LOAD:
		return value_of_load(origin, ret);
	case CW_OP_AND:
		if (!cw_origin_value(origin->base, ret))
			return false;
		*ret &= (uint64_t)origin->op->constant;
		return true;
	default:
		return false;
	}
}

bool cw_origin_value(struct cw_origin *origin, uint64_t *ret)
{
	if (!origin)
		return false;
	if (!origin->is_evaluated) {
		origin->is_evaluated = true;
		origin->has_value = value_from_registers(origin, &origin->value) ||
				    value_from_operands(origin, &origin->value);
		origin->value = cw_arch_address(arch_of(origin), origin->value);
	}
	*ret = origin->value;
	return origin->has_value;
}
