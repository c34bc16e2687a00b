/* A fault that the processor raised, while it is being explained. */
#pragma once

#include "runtimes/faulting_insn.h"

#include <string.h>

struct cw_fault {
	struct cw_evidence *evidence;
	struct cw_faulting_insn faulting;
	const char *code; /* the name of the signal's code; "" if it has none */
	bool has_address;
	uint64_t address;
	const struct cw_access *access; /* NULL if the instruction does not show it */
	bool is_asynchronous;           /* the instruction at the pc had no part in it */
};

static inline bool cw_fault_is(const struct cw_fault *fault, const char *code)
{
	return !strcmp(fault->code, code);
}

static inline bool cw_conclude_trap(struct cw_evidence *evidence)
{
	return cw_conclude(evidence, CW_CRASH_TRAP, "a trap instruction was reached");
}

/* The address in hexadecimal, and what it spells if a pointer was overwritten with text. */
const char *cw_address_text(const struct cw_evidence *evidence, uint64_t address);
