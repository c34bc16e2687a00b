#include "unwinders/code/origin.h"

#include "modules/elf_headers.h"
#include "unwinders/code/entry.h"

#include <string.h>

enum {
	/* A shrink-wrapped prologue looks like an entry, so the nearest need not be the one. */
	ENTRIES_TO_TRY = 3,
	COLD_PART = 2048, /* how far from the pc a jump into its cold part may land */
	COLD_BUDGET = 400,
	LOCAL_JUMP = 128,
	MAX_FAR_JUMPS = 512,
	FAR_JUMPS_TO_TRY = 4,
};

struct far_jump {
	uint64_t rank, address, target;
};

struct search {
	struct cw_unwinder *unwinder;
	struct cw_goal goal;
	struct cw_origin *found;
	CW_VECTOR(uint64_t) starts; /* from the goal back to the nearest entry */
	uint64_t nearest_entry;
};

static bool arrives(struct search *search, struct cw_approach *approach, bool reached)
{
	if (reached)
		cw_path_copy(&search->found->arrival, &approach->arrival);
	cw_approach_deinit(approach);
	return reached;
}

static bool reach_from_entry(struct search *search, uint64_t entry)
{
	struct cw_approach approach = { .unwinder = search->unwinder, .goal = search->goal };

	search->found->entry = entry;
	return arrives(search, &approach, cw_approach_from_entry(&approach, entry) == CW_REACHED);
}

static bool reach_from_symbol(struct search *search)
{
	struct cw_unwinder *unwinder = search->unwinder;
	uint64_t address = cw_plain_pc(unwinder, search->goal.pc) - !search->goal.interrupted;
	struct cw_symbol symbol;

	return unwinder->symbols && !unwinder->ignores_symbols &&
	       cw_symbols_at(unwinder->symbols, address, &symbol) &&
	       !strstr(symbol.name, ".cold") &&
	       reach_from_entry(search, symbol.range.start | symbol.mode);
}

static bool reach_from_sweep(struct search *search)
{
	struct cw_sweep sweep;
	bool reached = false;
	uint64_t start;

	cw_sweep_init(&sweep, search->unwinder,
		      search->goal.pc - (search->goal.interrupted
						 ? 0
						 : 1 + search->unwinder->arch->mode_bits));
	for (int tries = 0; !reached && tries < ENTRIES_TO_TRY && cw_sweep_next(&sweep, &start);) {
		if (cw_is_function_entry(search->unwinder, start)) {
			if (!tries++)
				search->nearest_entry = start;
			reached = reach_from_entry(search, start);
		} else if (!tries && !cw_vector_push(&search->starts, start)) {
			search->unwinder->arena.failed = true;
		}
	}
	cw_sweep_deinit(&sweep);
	return reached;
}

/* Exception handlers, and the cases of a switch that could not be read, have no visible way in. */
static enum cw_confidence reach_from_orphans(struct search *search)
{
	struct cw_approach approach = { .unwinder = search->unwinder, .goal = search->goal };
	bool reached = false;

	if (!search->nearest_entry)
		return CW_NO_RULE;
	cw_approach_from_entry(&approach, search->nearest_entry);
	search->found->entry = search->nearest_entry;

	bool is_inside = approach.met_switch || approach.furthest > search->goal.pc;
	for (size_t i = search->starts.count; !reached && i-- > 0;)
		reached = cw_approach_from_orphan(&approach, search->starts.items[i]);
	if (!arrives(search, &approach, reached))
		return CW_NO_RULE;
	return is_inside ? CW_LIKELY : CW_GUESSED;
}

/* The jumps from afar that land near the goal, those just before it first. */
static size_t find_far_jumps(struct search *search, struct far_jump *jumps)
{
	struct cw_unwinder *unwinder = search->unwinder;
	uint64_t pc = search->goal.pc - !search->goal.interrupted;
	struct cw_module *module = cw_space_module_at(unwinder->space, pc);
	const struct cw_elf_file *file = module && unwinder->arch->find_far_jump
						 ? cw_module_file(unwinder->space, module)
						 : NULL;
	const struct cw_segment *text = file ? cw_elf_segment_at(file, pc - module->bias) : NULL;
	struct cw_range near = { pc - CW_MIN(pc, COLD_PART), pc + COLD_PART };
	size_t count = 0;

	if (!text)
		return 0;

	struct cw_code_bytes code = { text->address + module->bias,
				      cw_elf_bytes_at(file, text->address), file->big_endian };
	for (size_t at; count < MAX_FAR_JUMPS &&
			(at = unwinder->arch->find_far_jump(&code, near)) < code.bytes.size;) {
		uint64_t address = code.address + at;
		const struct cw_insn *insn = cw_insn_at(unwinder, address);
		size_t used = CW_MIN(at + 2, code.bytes.size);

		if (insn && insn->flow == CW_FLOW_JUMP &&
		    (address > pc + COLD_PART || address + COLD_PART < pc ||
		     address > insn->target + LOCAL_JUMP))
			jumps[count++] = (struct far_jump){ insn->target <= pc
								    ? pc - insn->target
								    : insn->target - pc + COLD_PART,
							    address, insn->target };
		code.address += used;
		code.bytes = (struct cw_bytes){ code.bytes.data + used, code.bytes.size - used };
	}
	qsort(jumps, count, sizeof(*jumps), cw_compare_keys);
	return count;
}

static bool reach_from_block(struct search *search, struct cw_path *start, uint64_t address)
{
	struct cw_approach approach = { .unwinder = search->unwinder, .goal = search->goal };

	start->address = address;
	return arrives(search, &approach,
		       cw_approach_from(&approach, start, COLD_BUDGET) == CW_REACHED);
}

static enum cw_confidence trace(struct cw_unwinder *unwinder, struct cw_goal goal, bool may_be_cold,
				struct cw_origin *ret);

static enum cw_confidence reach_from_hot_part(struct search *search)
{
	struct far_jump jumps[MAX_FAR_JUMPS];
	size_t count = find_far_jumps(search, jumps);
	struct cw_origin hot;

	for (size_t i = 0, tries = 0; i < count && tries < FAR_JUMPS_TO_TRY; i++) {
		cw_path_init(&hot.arrival, 0);
		if (!reach_from_block(search, &hot.arrival, jumps[i].target))
			continue;
		tries++;

		enum cw_confidence confidence = trace(
			search->unwinder, (struct cw_goal){ jumps[i].address, true }, false, &hot);
		search->found->entry = hot.entry;
		if (confidence != CW_NO_RULE &&
		    reach_from_block(search, &hot.arrival, jumps[i].target))
			return CW_MAX(confidence, CW_LIKELY);
	}
	return CW_NO_RULE;
}

static enum cw_confidence trace(struct cw_unwinder *unwinder, struct cw_goal goal, bool may_be_cold,
				struct cw_origin *ret)
{
	struct search search = { .unwinder = unwinder, .goal = goal, .found = ret };
	enum cw_confidence confidence = CW_NO_RULE;

	if (reach_from_symbol(&search) || reach_from_sweep(&search))
		confidence = CW_SURE;
	if (confidence == CW_NO_RULE && may_be_cold)
		confidence = reach_from_hot_part(&search);
	if (confidence == CW_NO_RULE)
		confidence = reach_from_orphans(&search);
	cw_vector_deinit(&search.starts);
	return confidence;
}

enum cw_confidence cw_trace_origin(struct cw_unwinder *unwinder, struct cw_goal goal,
				   struct cw_origin *ret)
{
	return trace(unwinder, goal, true, ret);
}
