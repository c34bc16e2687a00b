/* Recognises signal frames, whose trampolines need not have CFI. Each function may yield NULL. */
#pragma once

#include "modules/space.h"

/* The first kind whose trampoline starts at the pc. */
const struct cw_signal_frame *cw_signal_frame_at(struct cw_space *space, uint64_t pc);
/* Where several kinds share the trampoline at the pc, the frame at `sp` tells which it is. */
const struct cw_signal_frame *cw_signal_frame_of(struct cw_space *space, uint64_t pc, uint64_t sp);
/* By the frame alone, for a trampoline in a library whose file is missing. */
const struct cw_signal_frame *cw_marked_signal_frame(struct cw_space *space, uint64_t sp);
