/* Decoded instructions, cached by address. */
#pragma once

#include "code/context.h"

/* NULL where the bytes are unknown or are no instruction. It has room only for its own `ops`. */
const struct cw_insn *cw_insn_at(struct cw_code_context *code, uint64_t address);
/* Where the flow goes on after the instruction and its delay slot: a call's return address. */
uint64_t cw_insn_end(struct cw_code_context *code, uint64_t address, const struct cw_insn *insn);
uint64_t cw_skip_padding(struct cw_code_context *code, uint64_t address);
