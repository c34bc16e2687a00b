/* A fault that the processor raised, while it is being put into words. */
#pragma once

#include "analysis/suspect.h"

#include <string.h>

struct cw_fault {
	struct cw_scene *scene;
	struct cw_suspect suspect;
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

static inline bool cw_conclude_trap(struct cw_scene *scene)
{
	return cw_conclude(scene, "trap", "a trap instruction was reached");
}

/* SIGSEGV and SIGBUS. It always concludes. */
bool cw_explain_memory_fault(struct cw_fault *fault);
