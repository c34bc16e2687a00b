#include "report/frame.h"

#include "base/vector.h"

const char *cw_stop_name(enum cw_stop stop)
{
	static const char *const names[] = { "outermost", "no-caller", "memory-missing", "limit" };

	return names[stop];
}

enum cw_frame_kind cw_frame_kind(bool is_inlined, enum cw_method method)
{
	if (is_inlined)
		return CW_FRAME_INLINED;
	return method == CW_METHOD_TAILCALL ? CW_FRAME_TAIL_CALL : CW_FRAME_NATIVE;
}

void cw_number_frames(struct cw_backtrace *backtrace)
{
	const struct cw_frame *cycle = NULL;
	uint32_t next = 0;

	CW_EACH (frame, *backtrace) {
		frame->physical = next;
		next += frame->site && frame->site->kind == CW_FRAME_NATIVE;
		if (frame->repeat_times)
			cycle = frame;
		if (cycle && (size_t)(frame - cycle) + 1 == cycle->repeat_frames)
			next += (next - cycle->physical) * (cycle->repeat_times - 1);
	}
}
