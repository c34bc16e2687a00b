/*
 * Where the value in a register came from. Each origin leads to those of its operands, which are
 * worked out on demand by going back along every path of the function.
 */
#pragma once

#include "code/flow_graph.h"

/* Set the members before `origins` in a zeroed one. */
struct cw_origin_search {
	struct cw_code_context *code;
	struct cw_arena *arena;
	size_t budget; /* of instructions to go back over */
	size_t origins;
};

/* One run of a function, stopped before an instruction. */
struct cw_stopped_call {
	struct cw_origin_search *search;
	struct cw_flow_graph *graph;
	struct cw_flow_node *stop;
	struct cw_regs regs; /* those that are known there */
	/* For a call that has returned: its result in the caller, whose arguments it got. */
	struct cw_origin *result;
};

enum cw_origin_kind {
	CW_ORIGIN_UNKNOWN,
	CW_ORIGIN_ENTRY,     /* the register held it when the function was entered */
	CW_ORIGIN_OPERATION, /* `op`, on `base` and `index`; either is NULL if it has none */
	CW_ORIGIN_CALL,      /* the result of `definition` */
	CW_ORIGIN_STEPPED,   /* `base`, to which constants were added any number of times */
	CW_ORIGIN_EITHER,    /* `base` on some paths, and `index` on the others */
};

/* What `reg` holds before the operation `position` of the instruction `use`. */
struct cw_origin {
	struct cw_stopped_call *call;
	struct cw_flow_node *use;
	uint8_t position, reg;
	unsigned depth;

	/* From here on, only once it is traced. */
	bool is_traced;
	bool precedes_call; /* something was called between its making and the stop */
	enum cw_origin_kind kind;
	struct cw_flow_node *definition;
	const struct cw_op *op;
	struct cw_origin *base, *index;

	bool is_evaluated, has_value;
	uint64_t value;
};

/* These never give NULL but for a register that is CW_NO_REG, or once the limits are reached. */
struct cw_origin *cw_origin_at_stop(struct cw_stopped_call *call, unsigned reg);
/* The operation at that position of the instruction at the stop, already traced. */
struct cw_origin *cw_origin_of_operation(struct cw_stopped_call *call, unsigned position);
/* Where a call or a jump goes; NULL for a direct one. */
struct cw_origin *cw_origin_of_target(struct cw_stopped_call *call, struct cw_flow_node *transfer);

/* Fills in the origin's kind and its operands. NULL is of unknown kind. */
enum cw_origin_kind cw_trace_origin(struct cw_origin *origin);

static inline bool cw_origin_is(struct cw_origin *origin, enum cw_op_kind kind)
{
	return cw_trace_origin(origin) == CW_ORIGIN_OPERATION && origin->op->kind == kind;
}

/* Whether the register is the stack pointer or the frame pointer. */
bool cw_origin_is_frame_base(struct cw_origin *origin);
/* For a load from the frame: what was stored there; NULL if that is not one thing. */
struct cw_origin *cw_origin_of_spill(struct cw_origin *load);
/* For a call's result: what the callee returns, in terms of its arguments; or NULL. */
struct cw_origin *cw_origin_in_callee(struct cw_origin *result, struct cw_flow_graph *callee);

/* From the registers at the stop if they still tell; else from its operands and the dump. */
bool cw_origin_value(struct cw_origin *origin, uint64_t *ret);
/* The address of a load or a store. */
bool cw_origin_address(struct cw_origin *access, uint64_t *ret);
