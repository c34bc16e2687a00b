#include "unwinders/code/origin.h"

#include "modules/elf_headers.h"
#include "unwinders/code/call_site.h"
#include "unwinders/code/callee.h"
#include "unwinders/code/entry.h"

#include <string.h>

enum {
	/* A shrink-wrapped prologue looks like an entry, so the nearest need not be the one. */
	ENTRIES_TO_TRY = 3,
	COLD_PART = 2048, /* how far from the pc a jump into its cold part may land */
	SAFE_RISK = 2 * CW_RISK_GUESS,
	COLD_BUDGET = 400,
	LOCAL_JUMP = 128,
	MAX_FAR_JUMPS = 8192,
	FAR_JUMPS_TO_TEST = 64,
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
	CW_VECTOR(struct far_jump) jumps;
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
	struct cw_approach approach = { .unwinder = search->unwinder,
					.goal = search->goal,
					.stays_in_function = true };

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

/* Where arguments are pushed, the code after a call can look like a prologue. */
static bool continues_call(struct cw_unwinder *unwinder, uint64_t address)
{
	struct cw_call_site call;

	return unwinder->arch->callee_pops && cw_call_before(unwinder, address, &call) &&
	       (call.insn->target_reg != CW_NO_REG ||
		!cw_never_returns(unwinder, call.insn->target));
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
		if (cw_is_function_entry(search->unwinder, start) &&
		    !continues_call(search->unwinder, start)) {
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

/* The sweep also offers the middle of a prologue, where the body's state would build a second
 * frame. */
static bool is_in_prologue(struct cw_unwinder *unwinder, uint64_t address)
{
	const struct cw_insn *insn = cw_insn_at(unwinder, address);

	return !unwinder->arch->call_push && insn && cw_begins_frame(unwinder->arch, insn);
}

/* Exception handlers, and the cases of a switch that could not be read, have no visible way in. */
static enum cw_confidence reach_from_orphans(struct search *search, uint64_t entry, uint64_t lowest)
{
	struct cw_approach approach = { .unwinder = search->unwinder,
					.goal = search->goal,
					.stays_in_function = true };
	bool reached = cw_approach_from_entry(&approach, entry) == CW_REACHED;
	/* Past the function's last block lie its handlers, but so may a leaf that jumps away. */
	bool is_inside = approach.met_switch || approach.furthest > search->goal.pc ||
			 !search->goal.interrupted;

	search->found->entry = entry;
	for (size_t i = search->starts.count; !reached && i-- > 0;)
		reached = search->starts.items[i] > lowest &&
			  !is_in_prologue(search->unwinder, search->starts.items[i]) &&
			  cw_approach_from_orphan(&approach, search->starts.items[i]);
	if (!arrives(search, &approach, reached))
		return CW_NO_RULE;
	return is_inside ? CW_LIKELY : CW_GUESSED;
}

/* The jumps from afar that land near the goal, those just before it first. */
static void find_far_jumps(struct search *search)
{
	struct cw_unwinder *unwinder = search->unwinder;
	uint64_t pc = search->goal.pc - !search->goal.interrupted;
	struct cw_module *module = cw_space_module_at(unwinder->space, pc);
	const struct cw_elf_file *file = module && unwinder->arch->find_far_jump
						 ? cw_module_file(unwinder->space, module)
						 : NULL;
	const struct cw_segment *text = file ? cw_elf_segment_at(file, pc - module->bias) : NULL;
	struct cw_range near = { pc - CW_MIN(pc, COLD_PART), pc + COLD_PART };
	if (!text)
		return;

	struct cw_code_bytes code = { text->address + module->bias,
				      cw_elf_bytes_at(file, text->address), file->big_endian };
	for (size_t at; search->jumps.count < MAX_FAR_JUMPS &&
			(at = unwinder->arch->find_far_jump(&code, near)) < code.bytes.size;) {
		uint64_t address = code.address + at;
		const struct cw_insn *insn = cw_insn_at(unwinder, address);
		size_t used = CW_MIN(at + 2, code.bytes.size);

		if (insn && insn->flow == CW_FLOW_JUMP &&
		    (address > pc + COLD_PART || address + COLD_PART < pc ||
		     address > insn->target + LOCAL_JUMP))
			unwinder->arena.failed |= !cw_vector_push(
				&search->jumps,
				(struct far_jump){ insn->target <= pc
							   ? pc - insn->target
							   : insn->target - pc + COLD_PART,
						   address, insn->target });
		code.address += used;
		code.bytes = (struct cw_bytes){ code.bytes.data + used, code.bytes.size - used };
	}
	cw_vector_sort(&search->jumps, cw_compare_keys);
}

static bool reach_from_block(struct search *search, struct cw_path *start, uint64_t address)
{
	struct cw_approach approach = { .unwinder = search->unwinder,
					.goal = search->goal,
					.stays_in_function = true };

	start->address = address;
	return arrives(search, &approach,
		       cw_approach_from(&approach, start, COLD_BUDGET) == CW_REACHED);
}

static enum cw_confidence trace(struct cw_unwinder *unwinder, struct cw_goal goal, bool may_be_cold,
				struct cw_origin *ret);

static enum cw_confidence find_hot_part(struct search *search, const struct far_jump *jump,
					struct cw_origin *ret)
{
	enum cw_confidence confidence =
		trace(search->unwinder, (struct cw_goal){ jump->address, true }, false, ret);
	bool is_near = jump->address + COLD_PART - search->goal.pc < 2 * (uint64_t)COLD_PART;

	/* A jump nearby may lie in the cold part itself, where orphans have no entry before them.
	 */
	return is_near && confidence != CW_SURE && ret->entry == search->nearest_entry ? CW_NO_RULE
										       : confidence;
}

static enum cw_confidence reach_from_hot_part(struct search *search)
{
	struct cw_origin hot = { 0 };
	size_t tries = 0;

	find_far_jumps(search);
	CW_EACH (jump, search->jumps) {
		cw_path_init(&hot.arrival, 0);
		if (tries == FAR_JUMPS_TO_TRY || jump - search->jumps.items == FAR_JUMPS_TO_TEST)
			break;
		if (!reach_from_block(search, &hot.arrival, jump->target))
			continue;
		tries++;

		enum cw_confidence confidence = find_hot_part(search, jump, &hot);
		if (confidence != CW_NO_RULE &&
		    reach_from_block(search, &hot.arrival, jump->target)) {
			search->found->entry = hot.entry;
			return CW_MAX(confidence, CW_LIKELY);
		}
	}

	/* A cold part can have handlers of its own, after a block that is jumped to. */
	tries = 0;
	CW_EACH (jump, search->jumps) {
		if (jump->target > search->goal.pc || jump->target <= search->nearest_entry ||
		    tries++ == FAR_JUMPS_TO_TRY)
			break;
		if (find_hot_part(search, jump, &hot) != CW_NO_RULE &&
		    hot.entry != search->nearest_entry)
			return reach_from_orphans(search, hot.entry, jump->target);
	}
	return CW_NO_RULE;
}

static enum cw_confidence trace(struct cw_unwinder *unwinder, struct cw_goal goal, bool may_be_cold,
				struct cw_origin *ret)
{
	struct search search = { .unwinder = unwinder, .goal = goal, .found = ret };
	enum cw_confidence confidence = CW_NO_RULE;

	if (reach_from_symbol(&search) || reach_from_sweep(&search))
		confidence = ret->arrival.risk < SAFE_RISK ? CW_SURE : CW_LIKELY;
	if (confidence == CW_NO_RULE && may_be_cold)
		confidence = reach_from_hot_part(&search);
	if (confidence == CW_NO_RULE && search.nearest_entry)
		confidence = reach_from_orphans(&search, search.nearest_entry, 0);
	cw_vector_deinit(&search.starts);
	cw_vector_deinit(&search.jumps);
	return confidence;
}

enum cw_confidence cw_trace_origin(struct cw_unwinder *unwinder, struct cw_goal goal,
				   struct cw_origin *ret)
{
	return trace(unwinder, goal, true, ret);
}
