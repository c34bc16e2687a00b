/* What a linear sweep tells: where instructions, blocks and frames begin. */
#pragma once

#include "code/instructions.h"

enum cw_placement {
	CW_WITHIN_INSN,
	CW_WITHIN_BLOCK,
	CW_STARTS_BLOCK, /* no instruction need fall into it */
};

/* Where the address lies, to a decoding that comes from a little before it. */
enum cw_placement cw_placement_of(struct cw_code_context *code, uint64_t address);

/* Whether the instruction grows the stack by a fixed amount, or prepares to. */
bool cw_begins_frame(const struct cw_arch *arch, const struct cw_insn *insn);

bool cw_is_push(const struct cw_arch *arch, const struct cw_insn *insn);
/* Whether the last move of sp in the block before this address is a push. */
bool cw_follows_push(struct cw_code_context *code, uint64_t address);

/* Yields, going backward from an address, each address that no instruction need fall into. */
struct cw_sweep {
	struct cw_code_context *code;
	uint64_t end, limit, stride, mode;
	CW_VECTOR(uint64_t) starts;
};

void cw_sweep_init(struct cw_sweep *sweep, struct cw_code_context *code, uint64_t address);
bool cw_sweep_next(struct cw_sweep *sweep, uint64_t *ret);
void cw_sweep_deinit(struct cw_sweep *sweep);
