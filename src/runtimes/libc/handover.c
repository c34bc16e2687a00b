/*
 * Memory shows only who locked a mutex last. So this follows the code of each thread that can still
 * run, for a path that unlocks the mutex without having locked it.
 */
#include "runtimes/libc/handover.h"

#include "arch/system_calls.h"
#include "code/callee.h"
#include "code/explore.h"
#include "code/helper_call.h"
#include "code/imports.h"

#include <string.h>

enum {
	BUDGET = 20000, /* instructions, for all threads */
	FUNCTION_BUDGET = 1000,
	WALK_COST = 100,
	MAX_FRAMES = 16,
	MAX_NESTING = 2, /* of the callees that are followed */
	MAX_LOADS = 4,
};

struct search {
	const struct cw_evidence *evidence;
	uint64_t mutex;
	const struct cw_module *library; /* the C library, unless it is linked statically */
	size_t budget;
	bool is_cut_short; /* some function was not followed at all */
};

/* The paths through one function. */
struct walk {
	struct search *search;
	const struct cw_regs *regs; /* where they begin; NULL at a callee's entry */
	unsigned nesting;
	bool locks, unlocks;
};

static bool evaluate(const struct walk *walk, struct cw_value value, unsigned loads, uint64_t *ret)
{
	const struct cw_evidence *evidence = walk->search->evidence;
	unsigned reg = cw_value_register(value);
	struct cw_value address;
	uint64_t base = 0;

	if (reg != CW_NO_REG && walk->regs && cw_regs_has(walk->regs, reg))
		base = walk->regs->value[reg];
	else if (value.atom != CW_ATOM_ZERO &&
		 (loads == MAX_LOADS ||
		  !cw_loaded_from(evidence->code, (struct cw_value){ .atom = value.atom },
				  &address) ||
		  !evaluate(walk, address, loads + 1, &base) ||
		  !cw_dump_read_number(evidence->dump, base, evidence->dump->word, &base)))
		return false;
	*ret = cw_arch_address(evidence->dump->arch, base + (uint64_t)value.offset);
	return true;
}

/* Functions take it where system calls do, except where arguments are pushed. 0 if unknown. */
static uint64_t first_argument(const struct walk *walk, const struct cw_path *path)
{
	const struct cw_arch *arch = walk->search->evidence->dump->arch;
	struct cw_value value = path->state.regs[arch->system_calls->arguments[0]];
	uint64_t argument;

	if (arch->callee_pops) {
		const struct cw_slot *pushed =
			cw_state_slot(&path->state, path->state.regs[arch->sp]);

		if (!pushed)
			return 0;
		value = pushed->value;
	}
	return evaluate(walk, value, 0, &argument) ? argument : 0;
}

static const char *target_name(struct cw_code_context *code, const struct cw_path *path,
			       struct cw_value target)
{
	struct cw_import import;
	uint64_t slot;

	if (cw_slot_of(code, path->address, target, &slot))
		return cw_import_at(code, slot, &import) ? import.name : NULL;
	if (target.atom != CW_ATOM_ZERO)
		return NULL;

	struct cw_source_frames frames =
		cw_symbols_peek(code->symbols, cw_plain_pc(code->arch, (uint64_t)target.offset));
	return frames.count ? frames.items[frames.count - 1].function : NULL;
}

/* A path ends where it goes to a function that locks or unlocks the mutex. */
static enum cw_visit_result visit_target(struct cw_explorer *explorer, const struct cw_path *path,
					 struct cw_value target)
{
	struct walk *walk = explorer->context;
	uint64_t argument = first_argument(walk, path);
	const char *name = !argument || argument == walk->search->mutex
				   ? target_name(explorer->code, path, target)
				   : NULL;

	if (!name || !strstr(name, "lock") || (!strstr(name, "mutex") && !strstr(name, "mtx_")))
		return CW_CONTINUE;
	/* An unknown mutex may be this one, as in std::lock, which goes through an array. */
	if (!strstr(name, "unlock"))
		walk->locks = true;
	else if (argument)
		walk->unlocks = true;
	else
		return CW_CONTINUE;
	return walk->locks ? CW_DONE : CW_PRUNE;
}

static void follow(struct walk *walk, const struct cw_path *start);

/* Sets the state in which the callee begins. True if the mutex is among its arguments. */
static bool pass_arguments(const struct walk *walk, const struct cw_path *path,
			   struct cw_state *entry)
{
	const struct cw_arch *arch = walk->search->evidence->dump->arch;
	uint64_t first = first_argument(walk, path), value;
	bool has_mutex = first == walk->search->mutex;

	for (unsigned reg = 0; reg < arch->register_count; reg++) {
		if (!(cw_scratch_registers(arch) & CW_BIT(reg)) ||
		    !evaluate(walk, path->state.regs[reg], 0, &value))
			continue;
		entry->regs[reg] = cw_constant(value);
		has_mutex |= value == walk->search->mutex;
	}
	if (arch->callee_pops)
		entry->slots[entry->slot_count++] =
			(struct cw_slot){ cw_value_plus(cw_initial(arch->sp), arch->call_push),
					  cw_constant(first) };
	return has_mutex;
}

static enum cw_visit_result visit_call(struct cw_explorer *explorer, const struct cw_path *path,
				       uint64_t return_address)
{
	struct walk *walk = explorer->context;
	struct walk callee = { walk->search, .nesting = walk->nesting + 1 };
	enum cw_visit_result result = visit_target(explorer, path, path->call_target);
	struct cw_path entry;

	(void)return_address;
	if (result != CW_CONTINUE)
		return result;
	cw_path_init_at_entry(
		explorer->code, &entry,
		cw_arch_address(explorer->code->arch, (uint64_t)path->call_target.offset));

	bool has_mutex = pass_arguments(walk, path, &entry.state);
	bool is_helper = cw_is_helper_call(explorer->code, path);
	if (path->call_target.atom == CW_ATOM_ZERO && walk->nesting < MAX_NESTING)
		follow(&callee, &entry);
	/* Whatever else is given the mutex may lock it. */
	walk->locks |= callee.locks || (has_mutex && !is_helper && !callee.unlocks);
	walk->unlocks |= callee.unlocks;
	return walk->locks ? CW_DONE : callee.unlocks ? CW_PRUNE : CW_CONTINUE;
}

static enum cw_visit_result visit_jump(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_insn *insn)
{
	return insn->flow == CW_FLOW_JUMP && insn->condition == CW_ALWAYS &&
			       insn->target_reg == CW_NO_REG
		       ? visit_target(explorer, path, cw_constant(insn->target))
		       : CW_CONTINUE;
}

static enum cw_visit_result visit_exit(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_path_exit *exit)
{
	return exit->kind == CW_VIA_IMPORT ? visit_target(explorer, path, exit->target) : CW_PRUNE;
}

static void follow(struct walk *walk, const struct cw_path *start)
{
	static const struct cw_visitor visitor = { visit_jump, visit_call, visit_exit };
	struct search *search = walk->search;
	size_t budget = CW_MIN(search->budget, FUNCTION_BUDGET);
	struct cw_explorer explorer = { search->evidence->code, &visitor, walk, budget };

	search->budget -= budget;
	cw_explore_branch(&explorer, start, start->address, 0);
	cw_explore(&explorer);
	search->is_cut_short |= !budget;
	search->budget += explorer.budget;
	cw_explorer_deinit(&explorer);
}

static bool frame_unlocks(struct search *search, const struct cw_waiter *thread, size_t depth)
{
	const struct cw_evidence *evidence = search->evidence;
	struct cw_regs regs = cw_waiter_registers(thread, depth);
	struct walk walk = { search, &regs };
	struct cw_path start;

	search->budget -= CW_MIN(search->budget, WALK_COST);
	cw_path_init(&start, cw_evidence_pc(evidence, cw_evidence_frame(evidence, depth)));
	if (cw_code_begin(evidence->code))
		follow(&walk, &start);
	/* Code that locks under some condition has a path that seems only to unlock. */
	return walk.unlocks && !walk.locks && !search->is_cut_short;
}

/* Whoever waits for the mutex, or on a condition variable, may return with it locked. */
static bool may_hand_over(const struct cw_wait *wait, uint64_t mutex)
{
	return wait->address != mutex && wait->kind != CW_WAIT_CONDITION &&
	       (wait->can_time_out || (!wait->holder && !wait->is_abandoned));
}

/* `seen` has the places that were followed already, since a pool's threads share theirs. */
static bool thread_unlocks(struct search *search, const struct cw_waiter *thread,
			   struct cw_map *seen, bool is_recorded)
{
	const struct cw_evidence *evidence = search->evidence;
	const struct cw_stack_frame *frame;

	for (size_t depth = 0;
	     depth < MAX_FRAMES && search->budget && (frame = cw_evidence_frame(evidence, depth));
	     depth++) {
		if (frame->doubtful || cw_map_get(seen, frame->pc) ||
		    !cw_map_put(seen, frame->pc, search) ||
		    cw_space_module_at(evidence->space, frame->pc) == search->library)
			continue;

		struct search again = *search;
		if (frame_unlocks(search, thread, depth)) {
			/* A shrunk dump keeps only what leads to the same answer. */
			evidence->dump->recording = is_recorded;
			return !is_recorded || frame_unlocks(&again, thread, depth);
		}
	}
	return false;
}

bool cw_libc_awaits_handover(const struct cw_waiter *waiter, const struct cw_waiter *all,
			     size_t count)
{
	const struct cw_evidence *evidence = waiter->evidence;
	const struct cw_module *library =
		cw_space_module_at(evidence->space, cw_evidence_frame(evidence, 0)->pc);
	struct search search = { .mutex = waiter->wait.address,
				 .library = library && !library->is_main ? library : NULL,
				 .budget = BUDGET };
	bool is_recorded = evidence->dump->recording, found = false;
	struct cw_map seen = { 0 };

	evidence->dump->recording = false;
	for (size_t i = 0; i < count && search.budget && !found; i++) {
		search.evidence = all[i].evidence;
		found = may_hand_over(&all[i].wait, search.mutex) &&
			thread_unlocks(&search, &all[i], &seen, is_recorded);
	}
	evidence->dump->recording = is_recorded;
	cw_map_deinit(&seen);
	return found;
}
