#include "unwinders/signal_frame.h"

#include "code/pc.h"

#include <string.h>

enum {
	MAX_TRAMPOLINE = 32
};

static bool has_bytes(struct cw_space *space, uint64_t address, struct cw_bytes wanted)
{
	uint8_t code[MAX_TRAMPOLINE];
	size_t size = cw_space_read(space, address, code, CW_MIN(wanted.size, sizeof(code)));

	return size == wanted.size && memcmp(code, wanted.data, size) == 0;
}

static uint64_t past_landing_pad(struct cw_space *space, uint64_t pc)
{
	uint64_t address = cw_plain_pc(space->dump->arch, pc);

	for (const struct cw_bytes *pad = space->dump->arch->landing_pads; pad && pad->size; pad++)
		if (has_bytes(space, address, *pad))
			return address + pad->size;
	return address;
}

const struct cw_signal_frame *cw_signal_frame_at(struct cw_space *space, uint64_t pc)
{
	uint64_t start = past_landing_pad(space, pc);

	for (const struct cw_signal_frame *kind = space->dump->arch->signal_frames;
	     kind && kind->code.size; kind++)
		if (has_bytes(space, start - kind->code_before, kind->code))
			return kind;
	return NULL;
}

const struct cw_signal_frame *cw_signal_frame_of(struct cw_space *space, uint64_t pc, uint64_t sp)
{
	const struct cw_arch *arch = space->dump->arch;
	uint64_t start = past_landing_pad(space, pc), pointer;

	for (const struct cw_signal_frame *kind = arch->signal_frames; kind->code.size; kind++) {
		if (!has_bytes(space, start - kind->code_before, kind->code))
			continue;
		if (!kind->siginfo_pointer ||
		    (cw_space_read_number(space, sp + (uint64_t)kind->siginfo_pointer, arch->word,
					  &pointer) &&
		     pointer == sp + (uint64_t)kind->siginfo))
			return kind;
	}
	return NULL;
}

const struct cw_signal_frame *cw_marked_signal_frame(struct cw_space *space, uint64_t sp)
{
	for (const struct cw_signal_frame *kind = space->dump->arch->signal_frames;
	     kind && kind->code.size; kind++)
		if (kind->mark.size &&
		    has_bytes(space, sp + (uint64_t)kind->context + kind->mark_offset, kind->mark))
			return kind;
	return NULL;
}
