/* The instruction that a signal interrupted, and what it would have done. */
#pragma once

#include "code/emulator.h"
#include "runtimes/evidence.h"

struct cw_faulting_insn {
	const struct cw_stack_frame *frame; /* NULL if the thread has no registers */
	uint64_t address;                   /* with its mode bits */
	bool is_decoded;
	struct cw_insn insn;
	struct cw_emulator emulator; /* after the instruction */
	bool has_target, has_divisor;
	uint64_t target, divisor;
};

void cw_decode_faulting_insn(const struct cw_evidence *evidence, size_t physical,
			     struct cw_faulting_insn *ret);
/* The access that a reported address belongs to; NULL if none is known to. */
const struct cw_access *cw_access_at(const struct cw_faulting_insn *faulting, uint64_t address);
/* The first access that the process's mappings do not allow; NULL if none is known. */
const struct cw_access *cw_forbidden_access(const struct cw_evidence *evidence,
					    const struct cw_faulting_insn *faulting);
/* Whether it transfers control to something that is not code. */
bool cw_goes_astray(const struct cw_evidence *evidence, const struct cw_faulting_insn *faulting);
bool cw_is_non_canonical(uint64_t address);
/* Whether running there must fault. Where the dump may lack the mapping, that is not known. */
bool cw_cannot_run(const struct cw_evidence *evidence, uint64_t address);
