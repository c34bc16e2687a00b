#include "code/forward.h"

#include "code/call_site.h"
#include "code/callee.h"
#include "code/explore.h"
#include "code/imports.h"
#include "code/prologue.h"
#include "code/sweep.h"

enum {
	BUDGET = 20000,
	MAX_RULES = 8,
	PRESUMING_ROUNDS = 6,
	/* Past its first doubtful find, the search looks for a better one only this much longer. */
	SECOND_LOOK = 1000,
};

struct search {
	struct cw_goal from;
	size_t skip, seen_count;
	struct cw_location seen[MAX_RULES];
	struct cw_rule *rule;
	enum cw_confidence confidence;
	bool was_misled; /* by a presumption */
};

/* Where the caller finds a value; kind CW_UNDEFINED if that cannot be said. */
static struct cw_location location_of(struct cw_code_context *code, struct cw_value value,
				      const struct cw_value *cfa)
{
	struct cw_location location = { .kind = CW_VALUE };
	struct cw_value base = value;

	if (cw_loaded_from(code, value, &base)) {
		location.kind = CW_SAVED_AT;
		location.addend = (int32_t)value.offset;
	}
	location.base = (uint8_t)cw_value_register(base);
	location.offset = base.offset;
	if (cfa && base.atom == cfa->atom && location.kind == CW_SAVED_AT) {
		location.base = CW_CFA;
		location.offset = cw_value_minus(base, *cfa) - code->arch->cfa_offset;
	}
	return location.base == CW_NO_REG ? (struct cw_location){ .kind = CW_UNDEFINED } : location;
}

/* A callee that pops a varying number of arguments leaves only its return address's slot known. */
static struct cw_value cfa_of(struct cw_code_context *code, const struct cw_path_exit *exit)
{
	struct cw_value slot;

	if (code->arch->call_push && exit->cfa.atom >= CW_ATOM_OPAQUE &&
	    cw_loaded_from(code, exit->return_address, &slot))
		return cw_value_plus(slot, code->arch->call_push);
	return exit->cfa;
}

static bool is_credible(const struct search *search, const struct cw_arch *arch,
			const struct cw_rule *rule, struct cw_value cfa)
{
	const struct cw_location *pc = &rule->return_address;
	int64_t depth;

	if (rule->cfa.kind == CW_UNDEFINED || pc->kind == CW_UNDEFINED || pc->addend ||
	    (pc->kind == CW_VALUE && pc->offset))
		return false;
	if (pc->kind == CW_SAVED_AT && pc->base != CW_CFA && pc->base != arch->sp &&
	    pc->base != arch->fp && rule->cfa.base != pc->base)
		return false;
	/* A scratch register outlives only a call to a helper, for which no frame is needed. */
	bool may_lack_frame =
		search->from.interrupted || (pc->kind == CW_VALUE && pc->base < CW_MAX_REGS &&
					     !(arch->callee_saved & CW_BIT(pc->base)));
	return !cw_stack_depth(arch, cfa, cw_initial(arch->sp), &depth) || depth >= !may_lack_frame;
}

static bool make_rule(struct cw_explorer *explorer, const struct cw_path *path,
		      const struct cw_path_exit *exit, struct cw_rule *rule)
{
	struct cw_code_context *code = explorer->code;
	const struct cw_arch *arch = code->arch;
	struct cw_value cfa = cfa_of(code, exit);

	*rule = (struct cw_rule){ .cfa = location_of(code, cw_value_plus(cfa, arch->cfa_offset),
						     NULL),
				  .return_address = location_of(code, exit->return_address, &cfa) };
	for (uint64_t left = arch->callee_saved; left; left &= left - 1) {
		unsigned reg = (unsigned)__builtin_ctzll(left);
		if (cw_value_equal(path->state.regs[reg], cw_initial(reg)))
			rule->same |= CW_BIT(reg);
		else
			cw_rule_set(rule, reg, location_of(code, path->state.regs[reg], &cfa));
	}
	/* A helper returns through another register, and leaves the link register to its caller. */
	if (arch->link != CW_NO_REG &&
	    cw_value_equal(path->state.regs[arch->link], cw_initial(arch->link)) &&
	    !cw_value_equal(exit->return_address, cw_initial(arch->link)))
		rule->same |= CW_BIT(arch->link);
	return is_credible(explorer->context, arch, rule, cfa);
}

static bool is_passed_over(struct search *search, const struct cw_location *cfa)
{
	for (size_t i = 0; i < search->seen_count; i++)
		if (search->seen[i].kind == cfa->kind && search->seen[i].base == cfa->base &&
		    search->seen[i].offset == cfa->offset)
			return true;
	if (search->seen_count == search->skip)
		return false;
	search->seen[search->seen_count++] = *cfa;
	return true;
}

static enum cw_confidence confidence_in(const struct cw_arch *arch, const struct cw_path *path,
					const struct cw_path_exit *exit)
{
	bool crossed_doubt = path->risk > path->calls * (unsigned)CW_RISK_CALL;

	/* Only an epilogue tells a tail call from a computed goto. */
	if (exit->kind == CW_VIA_INDIRECT && !path->left_frame)
		return CW_GUESSED;
	/* Compilers skip the alignment only for a callee of their own that does not need it. */
	if (path->calls && !cw_is_aligned_call(arch, path->call_sp, exit->cfa))
		return crossed_doubt || exit->kind == CW_VIA_INDIRECT ? CW_GUESSED : CW_LIKELY;
	if (path->risk >= CW_RISK_GUESS)
		return exit->kind == CW_VIA_RETURN && path->risk < 2 * CW_RISK_GUESS ? CW_LIKELY
										     : CW_GUESSED;
	if (path->guessed_case)
		return CW_LIKELY;
	/* Where arguments are pushed, the block after a call that never returns has another sp. */
	return arch->callee_pops && (crossed_doubt || exit->kind == CW_VIA_INDIRECT) ? CW_LIKELY
										     : CW_SURE;
}

/* Where else the path may go if the jump is no tail call. */
static void guess_target(struct cw_explorer *explorer, const struct cw_path *path,
			 const struct cw_path_exit *exit)
{
	struct cw_code_context *code = explorer->code;
	struct cw_import import;
	uint64_t slot;

	if (exit->kind == CW_VIA_IMPORT) {
		/* The first stub of a PLT jumps to the resolver, with two words pushed. */
		if (cw_slot_of(code, path->address, exit->target, &slot) &&
		    cw_import_at(code, slot, &import) && !import.name && import.target)
			cw_explore_branch(explorer, path, import.target, CW_RISK_GUESS);
	} else if (exit->kind != CW_VIA_RETURN) {
		/* The code after a switch is nearly always one of its cases. */
		uint64_t next = cw_skip_padding(code, exit->next);
		if (!cw_is_function_entry(code, next))
			cw_explore_branch(explorer, path, next, CW_RISK_GUESS);
	}
}

/*
 * A prologue may set up the frame pointer before it saves the link register by way of sp. The
 * slot is then read through another register than it was written, and is not seen to be the same.
 */
static bool may_be_unsaved(struct cw_explorer *explorer, const struct cw_path_exit *exit)
{
	const struct search *search = explorer->context;
	const struct cw_arch *arch = explorer->code->arch;
	struct cw_value slot;

	return search->from.interrupted && !arch->call_push &&
	       cw_loaded_from(explorer->code, exit->return_address, &slot) &&
	       cw_value_register(slot) != arch->sp;
}

static enum cw_visit_result visit_exit(struct cw_explorer *explorer, const struct cw_path *path,
				       const struct cw_path_exit *exit)
{
	struct search *search = explorer->context;
	struct cw_rule rule;

	guess_target(explorer, path, exit);
	if (exit->kind == CW_VIA_SWITCH || !make_rule(explorer, path, exit, &rule) ||
	    is_passed_over(search, &rule.cfa))
		return CW_PRUNE;

	search->was_misled = !cw_presumptions_hold(explorer, path);
	if (search->was_misled)
		return CW_DONE;

	enum cw_confidence confidence = confidence_in(explorer->code->arch, path, exit);
	if (may_be_unsaved(explorer, exit))
		confidence = CW_MIN(confidence, CW_LIKELY);
	if (confidence > search->confidence) {
		*search->rule = rule;
		search->confidence = confidence;
		explorer->budget = CW_MIN(explorer->budget, SECOND_LOOK);
	}
	return confidence > CW_GUESSED ? CW_DONE : CW_PRUNE;
}

/* From a return address, the path begins by crossing the call before it. */
static void start_path(struct cw_explorer *explorer, struct cw_goal from)
{
	struct cw_code_context *code = explorer->code;
	struct cw_call_site call;
	struct cw_path path;

	cw_path_init(&path, from.pc);
	if (!from.interrupted && cw_call_before(code, from.pc, &call)) {
		path.address = call.address;
		path.at_call = true;
		path.call_target = call.target;
		path.pushed = code->arch->callee_pops && cw_follows_push(code, call.address);
	} else if (!from.interrupted && code->arch->link != CW_NO_REG) {
		cw_state_clobber(code, &path.state, CW_BIT(code->arch->link));
	}
	cw_explore_branch(explorer, &path, path.address, 0);
}

enum cw_confidence cw_rule_from_return(struct cw_code_context *code, struct cw_goal from,
				       size_t skip, struct cw_rule *ret)
{
	static const struct cw_visitor visitor = { .exit = visit_exit };
	if (!cw_code_begin(code))
		return CW_NO_RULE;
	for (int round = 0;; round++) {
		struct search search = { .from = from,
					 .skip = CW_MIN(skip, MAX_RULES),
					 .rule = ret };
		struct cw_explorer explorer = { .code = code,
						.visitor = &visitor,
						.context = &search,
						.budget = BUDGET,
						.knows_callees = true,
						.presumes_returns = round < PRESUMING_ROUNDS &&
								    !skip &&
								    !code->arch->callee_pops };

		start_path(&explorer, from);
		cw_explore(&explorer);
		cw_explorer_deinit(&explorer);
		if (!search.was_misled)
			return search.confidence;
	}
}
