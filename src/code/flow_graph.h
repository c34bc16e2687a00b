/* A function's instructions, each linked to those that can run just before it. */
#pragma once

#include "code/instructions.h"

struct cw_flow_edge {
	struct cw_flow_node *from;
	struct cw_flow_edge *next;
};

struct cw_flow_node {
	uint64_t address;
	const struct cw_insn *insn;
	struct cw_flow_edge *predecessors;
	/* Of the walk that came here last. */
	unsigned walk;
	int64_t carried;
};

/* Set the first two members in a zeroed one. */
struct cw_flow_graph {
	struct cw_code_context *code;
	/* The function's code. With none, every direct jump is followed. */
	CW_VECTOR(struct cw_range) ranges;

	struct cw_flow_node *entry;
	bool has_frame_pointer;
	CW_VECTOR(struct cw_flow_node *) jumps_out; /* those that leave, and the indirect ones */
	CW_VECTOR(struct cw_flow_node *) returns;
	struct cw_map nodes;
	struct cw_arena arena;
	unsigned walks;
};

/* False if the function is too large, or has delay slots or predicated instructions. */
bool cw_flow_graph_build(struct cw_flow_graph *graph, uint64_t entry);
void cw_flow_graph_deinit(struct cw_flow_graph *graph);

static inline struct cw_flow_node *cw_flow_node_at(const struct cw_flow_graph *graph,
						   uint64_t address)
{
	return cw_map_get(&graph->nodes, address);
}

enum cw_walk_step {
	CW_WALK_ON,
	CW_WALK_END_PATH,
	CW_WALK_FAIL,
};

/* Goes back along every path to an instruction. Paths that meet must carry the same number. */
struct cw_backward_walk {
	enum cw_walk_step (*visit)(void *context, struct cw_flow_node *node, int64_t *carried);
	void *context;
	size_t *budget; /* of instructions */

	bool reached_entry, crossed_call;
};

/* Begins with the predecessors of `from`. False if a path failed, or comes from nowhere. */
bool cw_walk_backward(struct cw_flow_graph *graph, struct cw_flow_node *from,
		      struct cw_backward_walk *walk);
