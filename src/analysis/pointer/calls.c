#include "analysis/pointer/calls.h"

#include "code/call_site.h"
#include "code/emulator.h"
#include "code/imports.h"
#include "runtimes/roles.h"

enum {
	SEARCH_BUDGET = 400 * 1000,
	MAX_TAIL_CALLS = 4, /* stubs included */
	MAX_STUB = 6,       /* instructions */
	MAX_GRAPHS = 64,
	MAX_RANGES = 256,
};

void cw_calls_init(struct cw_calls *calls)
{
	struct cw_evidence *evidence = calls->evidence;

	calls->search =
		(struct cw_provenance_search){ evidence->code, evidence->scratch, SEARCH_BUDGET };
	calls->values = (struct cw_value_context){ .space = evidence->space,
						   .symbols = evidence->symbols,
						   .code = evidence->code,
						   .stack = &evidence->thread->stack };
}

void cw_calls_deinit(struct cw_calls *calls)
{
	for (size_t i = 0; i < calls->graphs.capacity; i++)
		if (calls->graphs.slots[i].value)
			cw_flow_graph_deinit(calls->graphs.slots[i].value);
	cw_map_deinit(&calls->graphs);
	cw_value_context_deinit(&calls->values);
}

bool cw_is_system_header(const char *path)
{
	return cw_matches_any("/usr/include/* */include/c++/* /usr/*-linux-*/include/*", path);
}

/* Their debug files are large and compressed, and their variables mean nothing to the reader. */
static bool is_system_library(const struct cw_module *module, struct cw_arena *scratch)
{
	return !module->is_main &&
	       (!module->path ||
		cw_matches_any("/lib /lib[36][24] /usr/lib /usr/lib[36][24] */lib/*-linux-gnu "
			       "*/lib/*-linux-gnueabi*[if] /usr/*-linux-*/lib",
			       cw_directory_name(scratch, module->path)));
}

const struct cw_scopes *cw_own_scopes_at(struct cw_calls *calls, uint64_t address)
{
	static const struct cw_scopes none = { 0 };
	struct cw_evidence *evidence = calls->evidence;
	struct cw_module *module = cw_space_module_at(evidence->space, address);

	if (!module || is_system_library(module, evidence->scratch) ||
	    cw_symbols_has_runtime_table(evidence->symbols, module))
		return &none;

	struct cw_source_frames frames = cw_symbols_lookup(evidence->symbols, address);
	if (!frames.count || !frames.items[frames.count - 1].file)
		return &none;
	calls->values.only_module = module;
	return cw_scopes_at(&calls->values, address);
}

/* Gives the entry of the function at the address, or 0 if it has no DWARF. `graph` may be NULL. */
static uint64_t find_extent(struct cw_calls *calls, uint64_t address, struct cw_flow_graph *graph)
{
	const struct cw_scopes *scopes = cw_own_scopes_at(calls, address);
	Dwarf_Addr base, start, end;
	uint64_t entry = 0;
	ptrdiff_t at = 0;

	if (!scopes->count)
		return 0;

	Dwarf_Die function = scopes->items[0];
	uint64_t bias = scopes->module->bias;
	for (int i = 0;
	     i < MAX_RANGES && (at = dwarf_ranges(&function, at, &base, &start, &end)) > 0; i++) {
		entry = entry ?: start + bias;
		if (graph)
			cw_vector_push(&graph->ranges,
				       (struct cw_range){ start + bias, end + bias });
	}
	return entry;
}

struct cw_flow_graph *cw_graph_of(struct cw_calls *calls, uint64_t entry)
{
	struct cw_flow_graph *graph = cw_map_get(&calls->graphs, entry);

	if (!graph && entry && calls->graphs.count < MAX_GRAPHS) {
		graph = CW_NEW(calls->evidence->scratch, struct cw_flow_graph, 1);
		if (!graph || !cw_map_put(&calls->graphs, entry, graph))
			return NULL;
		graph->code = calls->evidence->code;
		find_extent(calls, entry, graph);
		if (!cw_flow_graph_build(graph, entry))
			graph->entry = NULL;
	}
	return graph && graph->entry ? graph : NULL;
}

uint64_t cw_target_of(struct cw_stopped_call *call, struct cw_flow_node *transfer)
{
	uint64_t target = transfer->insn->target;

	if (transfer->insn->target_reg != CW_NO_REG &&
	    !cw_provenance_value(cw_provenance_of_target(call, transfer), &target))
		return 0;
	return cw_space_is_code(call->search->code->space, target) ? target : 0;
}

uint64_t cw_skip_stub(struct cw_calls *calls, uint64_t entry)
{
	struct cw_flow_graph *graph = cw_graph_of(calls, entry);

	if (!graph || graph->ranges.count || graph->nodes.count > MAX_STUB ||
	    graph->returns.count || graph->jumps_out.count != 1)
		return entry;

	struct cw_stopped_call *stub = CW_NEW(calls->evidence->scratch, struct cw_stopped_call, 1);
	if (!stub)
		return 0;
	*stub = (struct cw_stopped_call){ &calls->search, graph, graph->jumps_out.items[0] };
	return cw_target_of(stub, stub->stop);
}

static struct cw_call *new_call(struct cw_calls *calls, struct cw_flow_graph *graph, uint64_t stop,
				size_t depth)
{
	struct cw_flow_node *node = graph ? cw_flow_node_at(graph, stop) : NULL;
	struct cw_call call = { { &calls->search, graph, node }, depth };

	return node ? cw_arena_copy(calls->evidence->scratch, &call, 1, sizeof(call)) : NULL;
}

/* The one way from a function's entry to `stop`, perhaps by tail calls. Gives its last call. */
static struct cw_call *route(struct cw_calls *calls, uint64_t entry, uint64_t stop, size_t depth,
			     unsigned jumps_left)
{
	struct cw_flow_graph *graph = cw_graph_of(calls, entry);
	struct cw_call *found = new_call(calls, graph, stop, depth);

	if (found || !graph || !jumps_left)
		return found;
	CW_EACH (jump, graph->jumps_out) {
		struct cw_call *jumper = new_call(calls, graph, (*jump)->address, depth);
		struct cw_call *last = jumper ? route(calls, cw_target_of(&jumper->code, *jump),
						      stop, depth, jumps_left - 1)
					      : NULL;
		struct cw_call *first = last;

		if (!last)
			continue;
		if (found)
			return NULL;
		while (first->jumper)
			first = first->jumper;
		first->jumper = jumper;
		jumper->has_left = true;
		found = last;
	}
	return found;
}

/* With no caller to tell where the function begins, or with no way from there. */
static struct cw_call *lone_call(struct cw_calls *calls, uint64_t stop, size_t depth)
{
	struct cw_evidence *evidence = calls->evidence;
	uint64_t entry = find_extent(calls, stop, NULL);
	struct cw_symbol symbol;

	if (!entry && cw_symbols_at(evidence->symbols, stop, &symbol))
		entry = symbol.range.start;

	struct cw_call *call = new_call(calls, cw_graph_of(calls, entry), stop, depth);
	if (call)
		return call;

	struct cw_block block = cw_block_before(evidence->space, stop);
	return new_call(calls, cw_graph_of(calls, block.count ? block.starts[0] : stop), stop,
			depth);
}

/* Where the call that made a frame went: a function that is little more than a stub counts too. */
static uint64_t called_address(struct cw_evidence *evidence, size_t depth)
{
	const struct cw_stack_frame *caller = cw_evidence_frame(evidence, depth + 1);
	struct cw_call_site site;
	uint64_t slot, target;

	if (!caller || caller->gap || !cw_code_begin(evidence->code) ||
	    !cw_call_before(evidence->code, caller->pc, &site))
		return 0;
	if (site.target.atom == CW_ATOM_ZERO)
		return (uint64_t)site.target.offset;
	return cw_slot_of(evidence->code, site.address, site.target, &slot) &&
			       cw_relocated_pointer(evidence->code, slot, &target)
		       ? target
		       : 0;
}

struct cw_call *cw_call_at(struct cw_calls *calls, size_t depth)
{
	struct cw_evidence *evidence = calls->evidence;
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, depth);
	struct cw_call_site site = { frame ? frame->pc : 0 };

	if (!frame || !frame->regs ||
	    (depth && (frame->gap || frame->doubtful || frame->interrupted)) ||
	    (depth &&
	     !(cw_code_begin(evidence->code) && cw_find_call(evidence->code, frame->pc, &site))))
		return NULL;

	struct cw_call *call =
		route(calls, called_address(evidence, depth), site.address, depth, MAX_TAIL_CALLS);
	for (struct cw_call *each = call; each; each = each->jumper)
		each->was_called = !each->jumper;
	if (!call)
		call = lone_call(calls, site.address, depth);
	if (!call)
		return NULL;
	call->code.regs = *frame->regs;
	if (depth)
		call->code.regs.known &=
			evidence->dump->arch->callee_saved | CW_BIT(evidence->dump->arch->sp);
	return call;
}

struct cw_call *cw_caller_of(struct cw_calls *calls, const struct cw_call *call)
{
	return call->was_called ? cw_call_at(calls, call->depth + 1) : call->jumper;
}

/* A function with any other way out may have left the jump to one that it called. */
static struct cw_call *jump_astray(struct cw_calls *calls, struct cw_call *caller)
{
	struct cw_flow_graph *graph = cw_graph_of(
		calls, cw_skip_stub(calls, cw_target_of(&caller->code, caller->code.stop)));

	if (!graph || graph->jumps_out.count != 1 ||
	    graph->jumps_out.items[0]->insn->target_reg == CW_NO_REG)
		return NULL;

	struct cw_call *call = new_call(calls, graph, graph->jumps_out.items[0]->address, 0);
	if (call) {
		call->code.regs = *cw_evidence_frame(calls->evidence, 0)->regs;
		call->has_left = call->was_called = true;
	}
	return call;
}

struct cw_call *cw_call_gone_astray(struct cw_calls *calls)
{
	const struct cw_arch *arch = calls->evidence->dump->arch;
	const struct cw_stack_frame *frame = cw_evidence_frame(calls->evidence, 0);
	const struct cw_stack_frame *outer = cw_evidence_frame(calls->evidence, 1);
	struct cw_call *caller = cw_call_at(calls, 1);

	if (!caller || outer->sp != frame->sp + arch->call_push)
		return NULL;
	if (cw_target_of(&caller->code, caller->code.stop))
		return jump_astray(calls, caller);
	if (caller->code.stop->insn->target_reg == CW_NO_REG)
		return NULL;

	/* Nothing has run since the call, so the scratch registers are as it left them. */
	struct cw_call *call = new_call(calls, caller->code.graph, caller->code.stop->address, 1);
	if (!call)
		return NULL;
	*call = *caller;
	call->code.regs = *frame->regs;
	call->code.regs.value[arch->sp] += arch->call_push;
	if (arch->link != CW_NO_REG)
		call->code.regs.known &= ~CW_BIT(arch->link);
	return call;
}
