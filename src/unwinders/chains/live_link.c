/* Once a function has made a call, the link register points into the function itself. */
#include "unwinders/chains/live_link.h"

#include "code/reach.h"
#include "unwinders/search/confirm.h"

enum {
	BUDGET = 20000
};

static enum cw_proof lies_outside(struct cw_unwinder *unwinder, uint64_t link, uint64_t pc)
{
	struct cw_approach approach = { .code = unwinder->code,
					.goal = { pc, true },
					.stays_in_function = true };
	struct cw_symbol function;
	struct cw_path start;

	if (cw_symbols_at(unwinder->symbols, cw_plain_pc(unwinder->arch, pc), &function))
		return cw_range_has(function.range, cw_plain_pc(unwinder->arch, link) - 1)
			       ? CW_DISPROVEN
			       : CW_PROVEN;
	if (!cw_code_begin(unwinder->code))
		return CW_UNPROVABLE;
	cw_path_init(&start, link);

	enum cw_reach reach = cw_approach_from(&approach, &start, BUDGET);
	cw_approach_deinit(&approach);
	if (reach == CW_PERHAPS_REACHABLE)
		return CW_UNPROVABLE;
	return reach == CW_REACHED ? CW_DISPROVEN : CW_PROVEN;
}

enum cw_proof cw_link_is_live(struct cw_unwinder *unwinder, const struct cw_step *frame,
			      uint64_t *ret)
{
	const struct cw_arch *arch = unwinder->arch;
	struct cw_step linked = { .method = CW_METHOD_LINK };

	if (!frame->interrupted || !cw_regs_has(&frame->regs, arch->link))
		return CW_DISPROVEN;
	*ret = cw_return_pc(unwinder->space->dump, frame->regs.value[arch->link]);
	cw_regs_set(&linked.regs, arch->pc, *ret);

	const struct cw_point *here = cw_point_of(unwinder, frame);
	struct cw_point *there = cw_point_of(unwinder, &linked);
	if (!here || !there)
		return CW_DISPROVEN;
	if (there->signal_frame)
		return CW_PROVEN;
	if (cw_follows_call(unwinder, there) == CW_DISPROVEN)
		return CW_DISPROVEN;

	enum cw_proof proof = cw_call_leads_to(unwinder, &linked, frame);
	if (proof != CW_UNPROVABLE)
		return proof;
	return here->module != there->module ? CW_PROVEN
					     : lies_outside(unwinder, there->pc, here->pc);
}
