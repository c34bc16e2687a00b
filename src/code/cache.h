/* What code analysis keeps from one pc to the next, and its way to instructions. */
#pragma once

#include "code/state.h"
#include "unwinders/method.h"

struct cw_code_cache {
	struct cw_map insns, callees, entries, imports, literals;
	/* The bytes read last, since the next instruction most likely lies there too. */
	struct cw_range window;
	uint8_t window_bytes[128];
	struct cw_atoms atoms; /* of the analysis under way */
	struct cw_visit *spare_visits;
};

/* The unwinder's cache, ready for a new analysis; NULL if there is no decoder or no memory. */
struct cw_code_cache *cw_code_begin(struct cw_unwinder *unwinder);
void cw_code_destroy(struct cw_code_cache *cache);

/* NULL where the bytes are unknown or are no instruction. It has room only for its own `ops`. */
const struct cw_insn *cw_insn_at(struct cw_unwinder *unwinder, uint64_t address);
/* Where the flow goes on after the instruction and its delay slot: a call's return address. */
uint64_t cw_insn_end(struct cw_unwinder *unwinder, uint64_t address, const struct cw_insn *insn);
uint64_t cw_skip_padding(struct cw_unwinder *unwinder, uint64_t address);
bool cw_has_code_bytes(struct cw_unwinder *unwinder, uint64_t address);
