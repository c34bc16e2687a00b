/* What the code of a function shows of the calls that were inlined into it. */
#pragma once

#include "code/context.h"

struct cw_inlined_call {
	uint64_t entry;          /* of the function that it was inlined into */
	uint64_t address;        /* within its instruction that ended the process */
	uint64_t return_address; /* of that, if it is a call; without mode bits */
	size_t depth;            /* 1 if that function makes the call itself, and so on inwards */
};

/* Whether no way leads from its start to a call or a return outside it. */
bool cw_inlined_call_never_returns(struct cw_code_context *code,
				   const struct cw_inlined_call *call);
/* Whether its unit has the same function inlined for another line too. */
bool cw_is_inlined_elsewhere(struct cw_code_context *code, const struct cw_inlined_call *call);
/* Where debug information says that the function with this address starts; 0 if it does not. */
uint64_t cw_recorded_entry(struct cw_code_context *code, uint64_t address);
