/* A fault that the processor raised, while it is being put into words. */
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

/* SIGSEGV and SIGBUS. It always concludes. */
bool cw_explain_memory_fault(struct cw_fault *fault);
/* The pc is not in code; the instruction would take it out of code. They always conclude. */
bool cw_explain_bad_pc(struct cw_fault *fault);
bool cw_explain_bad_transfer(struct cw_fault *fault);

const char *cw_describe_address(const struct cw_evidence *evidence, uint64_t address);
/* Whether the code shows that the fault's address is an offset from a null pointer. */
bool cw_is_through_null(const struct cw_fault *fault, int64_t *ret_offset);
/* The word of a module from which a call, or its callee's tail call, loaded a null target; or 0. */
uint64_t cw_find_null_slot(const struct cw_fault *fault);

struct cw_unloaded_library {
	const char *name;
	uint64_t offset; /* of the address that was sought */
};

/* Whether the address is in no module, but where the dynamic linker could have put one. */
bool cw_is_among_libraries(const struct cw_evidence *evidence, uint64_t address);
bool cw_find_unloaded_library(struct cw_evidence *evidence, uint64_t address,
			      struct cw_unloaded_library *ret);
