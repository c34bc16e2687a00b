/* Signal frames, known by their trampoline's code, since not every libc gives it CFI. */
#include "unwinders/point.h"

#include <string.h>

enum {
	MAX_TRAMPOLINE = 32,
	MAX_CONTEXT = 2048,
};

static bool has_bytes(struct cw_unwinder *unwinder, uint64_t address, struct cw_bytes wanted)
{
	uint8_t code[MAX_TRAMPOLINE];
	size_t size =
		cw_space_read(unwinder->space, address, code, CW_MIN(wanted.size, sizeof(code)));

	return size == wanted.size && memcmp(code, wanted.data, size) == 0;
}

static uint64_t past_landing_pad(struct cw_unwinder *unwinder, uint64_t pc)
{
	uint64_t address = cw_plain_pc(unwinder->arch, pc);

	for (const struct cw_bytes *pad = unwinder->arch->landing_pads; pad && pad->size; pad++)
		if (has_bytes(unwinder, address, *pad))
			return address + pad->size;
	return address;
}

const struct cw_signal_frame *cw_signal_frame_at(struct cw_unwinder *unwinder, uint64_t pc)
{
	uint64_t start = past_landing_pad(unwinder, pc);

	for (const struct cw_signal_frame *kind = unwinder->arch->signal_frames;
	     kind && kind->code.size; kind++)
		if (has_bytes(unwinder, start - kind->code_before, kind->code))
			return kind;
	return NULL;
}

/* Where several kinds share a trampoline, the frame itself tells which it is. */
static const struct cw_signal_frame *kind_of_frame(struct cw_unwinder *unwinder,
						   const struct cw_point *point, uint64_t sp)
{
	const struct cw_arch *arch = unwinder->arch;
	uint64_t start = past_landing_pad(unwinder, point->pc), pointer;

	for (const struct cw_signal_frame *kind = point->signal_frame; kind->code.size; kind++) {
		if (!has_bytes(unwinder, start - kind->code_before, kind->code))
			continue;
		if (!kind->siginfo_pointer ||
		    (cw_space_read_number(unwinder->space, sp + (uint64_t)kind->siginfo_pointer,
					  arch->word, &pointer) &&
		     pointer == sp + (uint64_t)kind->siginfo))
			return kind;
	}
	return NULL;
}

/* Where libc has the trampoline, its file may be missing. */
static const struct cw_signal_frame *kind_by_mark(struct cw_unwinder *unwinder,
						  const struct cw_point *point, uint64_t sp)
{
	if (point->interrupted || point->follows_call != CW_UNPROVABLE)
		return NULL;
	for (const struct cw_signal_frame *kind = unwinder->arch->signal_frames;
	     kind && kind->code.size; kind++)
		if (kind->mark.size &&
		    has_bytes(unwinder, sp + (uint64_t)kind->context + kind->mark_offset,
			      kind->mark))
			return kind;
	return NULL;
}

enum cw_outcome cw_step_signal(struct cw_unwinder *unwinder, const struct cw_step *frame,
			       struct cw_step *caller)
{
	const struct cw_arch *arch = unwinder->arch;
	const struct cw_point *point = cw_point_of(unwinder, frame);
	uint64_t sp = frame->regs.value[arch->sp] + arch->stack_bias;

	if (!point)
		return CW_NO_ANSWER;

	const struct cw_signal_frame *kind = point->signal_frame
						     ? kind_of_frame(unwinder, point, sp)
						     : kind_by_mark(unwinder, point, sp);
	if (!kind)
		return CW_NO_ANSWER;

	uint8_t bytes[MAX_CONTEXT];
	uint64_t context = cw_arch_address(arch, sp + (uint64_t)(int64_t)kind->context);
	if (kind->context_is_pointer &&
	    !cw_space_read_number(unwinder->space, context, arch->word, &context))
		return CW_MEMORY_MISSING;

	size_t size = cw_space_read(unwinder->space, context, bytes,
				    CW_MIN(kind->regs.size, sizeof(bytes)));
	/* A frame may leave out the registers that the handler must preserve anyway. */
	if (size == kind->regs.size) {
		caller->regs = frame->regs;
		caller->regs.known &= arch->callee_saved;
	}
	cw_regs_load(&caller->regs, &kind->regs, (struct cw_bytes){ bytes, size },
		     unwinder->space->dump->big_endian);
	if (!cw_regs_has(&caller->regs, arch->pc) || !cw_regs_has(&caller->regs, arch->sp))
		return CW_MEMORY_MISSING;
	if (arch->fix_registers)
		arch->fix_registers(&caller->regs);

	caller->interrupted = caller->changes_stack = true;
	/* The frame of a signal that was handled long ago looks the same. */
	caller->doubtful = caller->spreads_doubt = frame->doubtful;
	caller->signal = (struct cw_stack_signal){ .kind = kind, .sp = sp, .context = context };
	return CW_PROPOSED;
}
