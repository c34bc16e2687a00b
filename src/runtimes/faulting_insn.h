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

/* Whether the kernel raised the signal for an instruction, or may have. */
bool cw_is_fault(const struct cw_siginfo *signal);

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

/* The signal that the instruction at a frame's pc must raise with its registers, if any. */
enum cw_signal cw_inevitable_signal(const struct cw_evidence *evidence, size_t physical,
				    const uint64_t *reported_address);
/* Whether the frame is at a system call or just back from one, where most sent signals arrive. */
bool cw_is_in_system_call(const struct cw_evidence *evidence, size_t physical);
/* Whether its instruction is known to use the address, and whether it is known not to. */
bool cw_touches(const struct cw_evidence *evidence, size_t physical, uint64_t address);
bool cw_cannot_touch(const struct cw_evidence *evidence, size_t physical, uint64_t address);
