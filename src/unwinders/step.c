#include "unwinders/step.h"

#include <string.h>

static enum cw_outcome step_by_table(struct cw_unwinder *unwinder, const struct cw_step *frame,
				     struct cw_step *caller)
{
	struct cw_point *point = cw_point_of(unwinder, frame);
	const struct cw_rule *rule = point ? cw_point_table_rule(unwinder, point) : NULL;

	if (!rule)
		return CW_NO_ANSWER;
	caller->method = rule->is_signal_frame ? CW_METHOD_SIGNAL : point->table_method;
	return cw_rule_apply(unwinder, rule, frame, caller);
}

static const struct {
	enum cw_method method;
	cw_step_fn *step;
} ladder[] = {
	{ CW_METHOD_SIGNAL, cw_step_signal },
	{ CW_METHOD_GO, cw_step_go },
	{ CW_METHOD_CONTEXT, step_by_table },
	{ CW_METHOD_CODE, cw_step_code },
	{ CW_METHOD_LINK, cw_step_link },
	{ CW_METHOD_FP, cw_step_frame_pointer },
	{ CW_METHOD_BACKCHAIN, cw_step_back_chain },
	{ CW_METHOD_WINDOW, cw_step_window },
	{ CW_METHOD_SCAN, cw_step_scan },
};

static bool is_plausible(struct cw_unwinder *unwinder, const struct cw_step *frame,
			 const struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t from = frame->regs.value[arch->sp], to = caller->regs.value[arch->sp];

	if (caller->interrupted)
		return true;
	const struct cw_point *point = cw_point_of(unwinder, caller);
	bool outward = to == from ? frame->interrupted : (to < from) == arch->stack_grows_up;
	return point && point->is_code && (outward || caller->changes_stack);
}

bool cw_step_out(struct cw_unwinder *unwinder, const struct cw_step *frame, struct cw_step *caller,
		 enum cw_stop *ret_stop)
{
	enum cw_stop stop = CW_STOP_NO_CALLER;

	for (size_t i = 0; i < CW_COUNT(ladder); i++) {
		if (!cw_method_allowed(unwinder, ladder[i].method))
			continue;
		*caller = (struct cw_step){ .method = (uint8_t)ladder[i].method };
		enum cw_outcome outcome = ladder[i].step(unwinder, frame, caller);
		if (outcome == CW_PROPOSED && is_plausible(unwinder, frame, caller))
			return true;
		if (outcome == CW_MEMORY_MISSING)
			stop = CW_STOP_MEMORY_MISSING;
		if (outcome == CW_OUTERMOST) {
			stop = CW_STOP_OUTERMOST;
			break;
		}
	}
	*ret_stop = stop;
	return false;
}
