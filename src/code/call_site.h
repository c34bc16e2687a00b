/* The call that a return address follows. */
#pragma once

#include "code/instructions.h"

struct cw_call_site {
	uint64_t address;
	const struct cw_insn *insn;
	struct cw_value target; /* good until the next analysis begins */
	uint64_t callee; /* past any stub; 0 for an indirect call, or a stub that is not bound */
};

/* False if no call ends at this address. An analysis must have been begun. */
bool cw_call_before(struct cw_code_context *code, uint64_t return_address,
		    struct cw_call_site *ret);
/* The same, but quicker: it leaves out `target` and `callee`. */
bool cw_find_call(struct cw_code_context *code, uint64_t return_address, struct cw_call_site *ret);
