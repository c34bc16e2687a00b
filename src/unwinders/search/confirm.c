#include "unwinders/search/confirm.h"

#include "code/call_site.h"
#include "code/function_entry.h"

static enum cw_reach reach(struct cw_unwinder *unwinder, uint64_t entry, struct cw_goal goal)
{
	struct cw_approach approach = { .code = unwinder->code, .goal = goal };

	return cw_approach_once(&approach, entry, CW_WHOLE_FUNCTION);
}

static enum cw_proof prove_call(struct cw_unwinder *unwinder, uint64_t return_address,
				const struct cw_point *point)
{
	struct cw_goal goal = cw_point_goal(point);
	struct cw_call_site call;
	struct cw_function_entry function;

	if (!cw_code_begin(unwinder->code) ||
	    !cw_call_before(unwinder->code, return_address, &call) || !call.callee)
		return CW_UNPROVABLE;
	if (call.callee == point->pc)
		return CW_PROVEN;

	enum cw_reach result = reach(unwinder, call.callee, goal);
	/* No jump leads to a landing pad, but one may lead to its function. */
	if (result != CW_REACHED && point->is_code && point->module &&
	    cw_find_function_entry(unwinder->code, goal, &function) != CW_NO_RULE &&
	    reach(unwinder, call.callee, (struct cw_goal){ function.entry, true }) == CW_REACHED)
		result = CW_REACHED;
	return result == CW_REACHED       ? CW_PROVEN
	       : result == CW_UNREACHABLE ? CW_DISPROVEN
					  : CW_UNPROVABLE;
}

enum cw_proof cw_call_leads_to(struct cw_unwinder *unwinder, const struct cw_step *caller,
			       const struct cw_step *frame)
{
	static const enum cw_proof proofs[] = { CW_UNASKED, CW_PROVEN, CW_DISPROVEN,
						CW_UNPROVABLE };
	const struct cw_point *from = cw_point_of(unwinder, caller),
			      *to = cw_point_of(unwinder, frame);

	if (!from || !to || caller->interrupted || from->signal_frame || caller->is_context_start)
		return CW_UNPROVABLE;

	uint64_t pair[] = { from->pc, to->pc, to->interrupted },
		 key = cw_hash(CW_HASH_SEED, pair, sizeof(pair));
	const enum cw_proof *proof = cw_map_get(&unwinder->proofs, key);
	if (!proof) {
		proof = &proofs[prove_call(unwinder, from->pc, to)];
		cw_map_put(&unwinder->proofs, key, proof);
	}
	return *proof;
}

/* Where a slot is unbound or was not dumped, the module's own function is only assumed. */
static bool is_callee_assumed(struct cw_unwinder *unwinder, uint64_t return_address)
{
	struct cw_call_site call;

	return cw_code_begin(unwinder->code) &&
	       cw_call_before(unwinder->code, return_address, &call) &&
	       !cw_value_equal(call.target, cw_constant(call.callee)) &&
	       cw_space_module_at(unwinder->space, call.callee) ==
		       cw_space_module_at(unwinder->space, call.address);
}

bool cw_call_goes_elsewhere(struct cw_unwinder *unwinder, const struct cw_step *caller,
			    const struct cw_step *frame, uint64_t entry)
{
	unsigned pc = unwinder->arch->pc;
	struct cw_step at_entry;

	cw_step_reset(&at_entry, CW_METHOD_CONTEXT);
	cw_regs_set(&at_entry.regs, pc, entry);
	at_entry.interrupted = true;
	return (!entry || cw_call_leads_to(unwinder, caller, &at_entry) == CW_DISPROVEN) &&
	       cw_call_leads_to(unwinder, caller, frame) == CW_DISPROVEN &&
	       !is_callee_assumed(unwinder, caller->regs.value[pc]);
}
