#include "analysis/hang/signature.h"

#include "analysis/hang/place.h"
#include "analysis/signature/signature.h"

bool cw_sign_verdict(struct cw_report *report, const struct cw_trace_options *options,
		     struct cw_error *error)
{
	if (!cw_is_hung(report))
		return cw_sign(report, options, error);

	CW_SCOPED_ARENA(arena);
	struct cw_backtrace *stacks =
		CW_NEW(&arena, struct cw_backtrace, report->threads.count + 1);
	const struct cw_backtrace **list =
		CW_NEW(&arena, const struct cw_backtrace *, report->threads.count + 1);
	size_t count = 0;

	if (!stacks || !list)
		return cw_fail_memory(error);
	CW_EACH (thread, report->threads) {
		size_t origin = cw_wait_origin(report, thread);

		if (!thread->frames.count || !cw_hang_blames(&report->hang, thread))
			continue;
		stacks[count] = (struct cw_backtrace){ thread->frames.items + origin,
						       thread->frames.count - origin };
		list[count] = &stacks[count];
		count++;
	}
	return cw_sign_stacks(report, options, report->hang.kind, list, count, error);
}
