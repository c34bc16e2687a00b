#include "analysis/signature/inlined_calls.h"

#include "base/text.h"
#include "code/explore.h"
#include "symbols/module_symbols.h"

enum {
	BUDGET = 1500, /* instructions, for each of the two searches */
};

struct search {
	const struct cw_inlined_call *call;
	struct cw_source_frames frames; /* at its `address` */
	uint64_t start;
	bool has_ended;
};

static const struct cw_source_frame *at_depth(struct cw_source_frames frames, size_t depth)
{
	return &frames.items[frames.count - 1 - depth];
}

static bool is_inside(const struct cw_explorer *explorer, uint64_t address)
{
	const struct search *search = explorer->context;
	struct cw_source_frames here = cw_symbols_peek(explorer->code->symbols,
						       cw_plain_pc(explorer->code->arch, address));

	if (here.count <= search->call->depth)
		return false;
	for (size_t i = 0; i < search->call->depth; i++)
		if (at_depth(here, i)->line != at_depth(search->frames, i)->line ||
		    !cw_same_text(at_depth(here, i + 1)->function,
				  at_depth(search->frames, i + 1)->function))
			return false;
	return true;
}

static enum cw_visit_result find_start(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn *insn)
{
	struct search *search = explorer->context;

	(void)insn;
	search->start = path->address;
	return is_inside(explorer, path->address) ? CW_DONE : CW_CONTINUE;
}

/* Other instructions say nothing, as a scheduler mixes them with the caller's. */
static enum cw_visit_result find_way_out(struct cw_explorer *explorer, const struct cw_path *path,
					 const struct cw_insn *insn)
{
	struct search *search = explorer->context;

	if (search->call->address - cw_plain_pc(explorer->code->arch, path->address) < insn->size ||
	    cw_plain_pc(explorer->code->arch, cw_insn_end(explorer->code, path->address, insn)) ==
		    search->call->return_address) {
		search->has_ended = true;
		return CW_PRUNE;
	}
	return insn->flow == CW_FLOW_CALL && !is_inside(explorer, path->address) ? CW_DONE
										 : CW_CONTINUE;
}

static enum cw_visit_result take_exit(struct cw_explorer *explorer, const struct cw_path *path,
				      const struct cw_path_exit *exit)
{
	(void)explorer, (void)path, (void)exit;
	return CW_DONE;
}

bool cw_inlined_call_never_returns(struct cw_code_context *code, const struct cw_inlined_call *call)
{
	static const struct cw_visitor to_start = { .insn = find_start };
	static const struct cw_visitor onwards = { .insn = find_way_out, .exit = take_exit };
	struct search search = { call, cw_symbols_lookup(code->symbols, call->address) };
	struct cw_explorer explorer = { code, &to_start, &search, BUDGET };

	if (search.frames.count <= call->depth || !cw_code_begin(code) ||
	    !cw_explore_function(&explorer, call->entry))
		return false;
	explorer = (struct cw_explorer){ code, &onwards, &search, BUDGET, .knows_callees = true };
	return cw_code_begin(code) && !cw_explore_function(&explorer, search.start) &&
	       search.has_ended && explorer.budget && !explorer.met_unknown_bytes;
}

bool cw_is_inlined_elsewhere(struct cw_code_context *code, const struct cw_inlined_call *call)
{
	size_t count = cw_symbols_peek(code->symbols, call->address).count;
	struct cw_module_symbols *own =
		cw_module_symbols(code->symbols, cw_space_module_at(code->space, call->address));

	if (!own || cw_is_in_runtime_table(own, call->address))
		return false;

	uint64_t address = call->address - own->module->bias;
	const struct cw_unit_table *table = cw_module_unit_at(own, address).table;
	const struct cw_scope *scope = table ? cw_unit_scope_at(table, address, NULL) : NULL;
	for (size_t depth = count - 1; scope && depth > call->depth; depth--)
		scope = cw_scope_parent(table, scope);
	if (!scope || !scope->name)
		return false;
	cw_verify_bytes(table->index, table->scopes.items, table->scopes.count * sizeof(*scope));
	CW_EACH (other, table->scopes)
		if (other->name == scope->name && other->parent != CW_NONE && other->call_line &&
		    (other->call_line != scope->call_line || other->call_file != scope->call_file))
			return true;
	return false;
}

uint64_t cw_recorded_entry(struct cw_code_context *code, uint64_t address)
{
	struct cw_module_symbols *own =
		cw_module_symbols(code->symbols, cw_space_module_at(code->space, address));

	if (!own)
		return 0;

	struct cw_unit unit = cw_module_unit_at(own, address - own->module->bias);
	const struct cw_scope *scope = cw_unit_function_at(unit.table, address - own->module->bias);
	uint64_t entry = scope ? cw_unit_name(&unit, scope->name)->entry : 0;
	return entry ? entry + own->module->bias : 0;
}
