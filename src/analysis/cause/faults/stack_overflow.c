#include "analysis/cause/faults/stack_overflow.h"

#include "runtimes/guard_page.h"

#include <inttypes.h>

enum {
	RED_ZONE = 4096,          /* leaves and pushes reach this far beyond the sp */
	PROBE_REACH = 256 * 1024, /* and explicit probes this far */
	PROBE_STEP = 64 * 1024,
	GUARD_GAP = 1024 * 1024,
	MAX_FRAME = 1024 * 1024 * 1024,
	LARGE_FRAME = 64 * 1024,
	MAX_LEAD_IN = 256, /* listed frames between the fault and the recursion */
	MAX_NAMES = 6,
	DEEP_STACK = 100, /* frames */
};

/* How far `address` lies beyond `sp`, in the direction in which the stack grows. */
static int64_t beyond(const struct cw_evidence *evidence, uint64_t sp, uint64_t address)
{
	return (int64_t)(evidence->dump->arch->stack_grows_up ? address - sp : sp - address);
}

/* The depth of the nearest caller whose stack pointer is still in writable memory; or 0. */
static size_t find_sound_sp(const struct cw_evidence *evidence, uint64_t *ret)
{
	for (size_t depth = 1; depth < 4 && cw_evidence_frame(evidence, depth); depth++) {
		*ret = cw_evidence_sp(evidence, cw_evidence_frame(evidence, depth));
		if (!cw_evidence_frame(evidence, depth)->gap && cw_evidence_is_data(evidence, *ret))
			return depth;
	}
	return 0;
}

/* Whether no frame can be missing among the `count` innermost ones. */
static bool is_whole(const struct cw_evidence *evidence, size_t count)
{
	const struct cw_stack_frame *frame;

	for (size_t depth = 1; depth < count && (frame = cw_evidence_frame(evidence, depth));
	     depth++)
		if (frame->gap || frame->doubtful)
			return false;
	return true;
}

static const char *lower_bound(const struct cw_evidence *evidence)
{
	return evidence->thread->stack.stop == CW_STOP_OUTERMOST && is_whole(evidence, SIZE_MAX)
		       ? ""
		       : "at least ";
}

/* With no caller to go by: the fault must lie just off the growing end of a stack. */
static bool find_stack_end(const struct cw_evidence *evidence, uint64_t address, uint64_t *ret)
{
	if (cw_may_be_guard(evidence, address)) {
		*ret = evidence->dump->arch->stack_grows_up ? address - 1 : address + 1;
		return true;
	}
	CW_EACH (mapping, evidence->dump->mappings) {
		*ret = evidence->dump->arch->stack_grows_up ? mapping->range.end - 1
							    : mapping->range.start;
		int64_t distance = beyond(evidence, *ret, address);

		if (distance > 0 && distance <= GUARD_GAP && (mapping->access & CW_WRITE))
			return true;
	}
	return false;
}

/* Code that probes a large frame page by page stops here, however much more it wanted. */
static bool is_at_stack_end(const struct cw_evidence *evidence, uint64_t sp)
{
	uint64_t end;

	return cw_evidence_is_data(evidence, sp) ||
	       (find_stack_end(evidence, sp, &end) && beyond(evidence, end, sp) <= PROBE_STEP);
}

static const char *frame_name(const struct cw_evidence *evidence, size_t depth)
{
	const char *function = cw_evidence_function(evidence, depth);
	uint64_t pc = cw_evidence_frame(evidence, depth)->pc;
	const struct cw_module *module = cw_space_module_at(evidence->space, pc);

	if (function || !module)
		return function ? function : "?";
	return cw_arena_printf(evidence->scratch, "%s+0x%" PRIx64, module->name,
			       pc - module->range.start);
}

/* In calling order, from the outermost frame of the recursion: where it ends is chance. */
static const char *cycle_text(const struct cw_evidence *evidence, size_t depth,
			      struct cw_cycle cycle)
{
	size_t outermost = depth + cycle.length * cycle.rounds - 1;
	const char *text = "";

	while (cw_evidence_frame(evidence, outermost + 1) &&
	       cw_evidence_frame(evidence, outermost + 1)->pc ==
		       cw_evidence_frame(evidence, outermost + 1 - cycle.length)->pc)
		outermost++;
	for (size_t i = 0; text && i < CW_MIN(cycle.length, MAX_NAMES); i++)
		text = cw_arena_printf(evidence->scratch, "%s%s%s", text, i ? " > " : "",
				       frame_name(evidence, outermost - i));
	if (text && cycle.length > MAX_NAMES)
		return cw_arena_printf(evidence->scratch, "%s > %zu more", text,
				       cycle.length - MAX_NAMES);
	return text;
}

/* A short recursion on the way to a deep one, or to a huge frame, is not what used the stack up. */
static bool conclude_recursion(struct cw_evidence *evidence)
{
	const struct cw_traced_thread *thread = evidence->thread;
	struct cw_range whole = cw_evidence_stack(evidence, 0, thread->stack.frames.count);
	size_t first = cw_evidence_listed(evidence, evidence->origin);

	CW_EACH (cycle, thread->cycles) {
		if (cycle->listed < first || cycle->listed >= first + MAX_LEAD_IN)
			continue;
		size_t depth =
			thread->listed->frames.items[cycle->listed].physical - evidence->origin;
		struct cw_range used =
			cw_evidence_stack(evidence, depth, cycle->length * cycle->rounds);

		if (used.end - used.start >= (whole.end - whole.start) / 4)
			return cw_conclude(evidence, CW_CRASH_STACK_OVERFLOW,
					   "stack overflow: %s repeats %s%zu times",
					   cycle_text(evidence, depth, *cycle),
					   lower_bound(evidence), cycle->rounds);
	}
	return false;
}

bool cw_explain_overflow(struct cw_evidence *evidence, uint64_t address, bool by_stack_register)
{
	const struct cw_stack_frame *frame = cw_evidence_frame(evidence, 0);
	uint64_t sp = frame ? cw_evidence_sp(evidence, frame) : 0, sound;

	if (sp < CW_NULL_ZONE || address < CW_NULL_ZONE ||
	    beyond(evidence, sp, address) > (by_stack_register ? PROBE_REACH : RED_ZONE))
		return false;

	size_t sound_depth = find_sound_sp(evidence, &sound);
	if (!sound_depth && !find_stack_end(evidence, address, &sound))
		return false;

	int64_t size = beyond(evidence, sound, sp);
	if (beyond(evidence, sound, address) <= 0 || size > MAX_FRAME || size < -PROBE_REACH)
		return false;
	if (conclude_recursion(evidence))
		return true;
	/* Lost frames may have used up the space between. */
	if (size >= LARGE_FRAME && cw_evidence_frame(evidence, 1) &&
	    is_whole(evidence, sound_depth + 1))
		return cw_conclude(evidence, CW_CRASH_STACK_OVERFLOW,
				   "stack overflow: a frame of %s%" PRId64 " KiB",
				   is_at_stack_end(evidence, sp) ? "at least " : "",
				   (size + 512) / 1024);

	size_t depth = evidence->thread->stack.frames.count - evidence->origin;
	if (depth >= DEEP_STACK)
		return cw_conclude(evidence, CW_CRASH_STACK_OVERFLOW,
				   "stack overflow: %s%zu frames deep", lower_bound(evidence),
				   depth);
	return cw_conclude(evidence, CW_CRASH_STACK_OVERFLOW, "stack overflow");
}
