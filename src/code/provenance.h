/*
 * Where the value in a register came from. Each provenance leads to those of its operands, which
 * are worked out on demand by going back along every path of the function.
 */
#pragma once

#include "code/flow_graph.h"

/* Set the members before `provenances` in a zeroed one. */
struct cw_provenance_search {
	struct cw_code_context *code;
	struct cw_arena *arena;
	size_t budget; /* of instructions to go back over */
	size_t provenances;
};

/* One run of a function, stopped before an instruction. */
struct cw_stopped_call {
	struct cw_provenance_search *search;
	struct cw_flow_graph *graph;
	struct cw_flow_node *stop;
	struct cw_regs regs; /* those that are known there */
	/* For a call that has returned: its result in the caller, whose arguments it got. */
	struct cw_provenance *result;
};

enum cw_provenance_kind {
	CW_PROVENANCE_UNKNOWN,
	CW_PROVENANCE_ENTRY,     /* the register held it when the function was entered */
	CW_PROVENANCE_OPERATION, /* `op`, on `base` and `index`; either is NULL if it has none */
	CW_PROVENANCE_CALL,      /* the result of `definition` */
	CW_PROVENANCE_STEPPED,   /* `base`, to which constants were added any number of times */
	CW_PROVENANCE_EITHER,    /* `base` on some paths, and `index` on the others */
};

/* What `reg` holds before the operation `position` of the instruction `use`. */
struct cw_provenance {
	struct cw_stopped_call *call;
	struct cw_flow_node *use;
	uint8_t position, reg;
	unsigned depth;

	/* From here on, only once it is traced. */
	bool is_traced;
	bool precedes_call; /* something was called between its making and the stop */
	enum cw_provenance_kind kind;
	struct cw_flow_node *definition;
	const struct cw_op *op;
	struct cw_provenance *base, *index;

	bool is_evaluated, has_value;
	uint64_t value;
};

/* These never give NULL but for a register that is CW_NO_REG, or once the limits are reached. */
struct cw_provenance *cw_provenance_at_stop(struct cw_stopped_call *call, unsigned reg);
/* The operation at that position of the instruction at the stop, already traced. */
struct cw_provenance *cw_provenance_of_operation(struct cw_stopped_call *call, unsigned position);
/* Where a call or a jump goes; NULL for a direct one. */
struct cw_provenance *cw_provenance_of_target(struct cw_stopped_call *call,
					      struct cw_flow_node *transfer);

/* Fills in the provenance's kind and its operands. NULL is of unknown kind. */
enum cw_provenance_kind cw_trace_provenance(struct cw_provenance *provenance);

static inline bool cw_provenance_is(struct cw_provenance *provenance, enum cw_op_kind kind)
{
	return cw_trace_provenance(provenance) == CW_PROVENANCE_OPERATION &&
	       provenance->op->kind == kind;
}

/* Whether the register is the stack pointer or the frame pointer. */
bool cw_provenance_is_frame_base(struct cw_provenance *provenance);
/* For a load from the frame: what was stored there; NULL if that is not one thing. */
struct cw_provenance *cw_provenance_of_spill(struct cw_provenance *load);
/* For a call's result: what the callee returns, in terms of its arguments; or NULL. */
struct cw_provenance *cw_provenance_in_callee(struct cw_provenance *result,
					      struct cw_flow_graph *callee);

/* From the registers at the stop if they still tell; else from its operands and the dump. */
bool cw_provenance_value(struct cw_provenance *provenance, uint64_t *ret);
/* The address of a load or a store. */
bool cw_provenance_address(struct cw_provenance *access, uint64_t *ret);
