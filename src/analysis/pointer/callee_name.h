/* What the source calls the function that a call goes to. */
#pragma once

#include "analysis/pointer/calls.h"
#include "values/type.h"

struct cw_callee {
	uint64_t entry; /* 0 if it is not known */
	const char
		*name; /* unqualified; NULL if it is not sure, or if the source does not write it */
	bool is_accessor; /* an operator or a library's inline function: it may only unwrap a
			     pointer */
};

/* Of a call's result, and of the transfer that a call is stopped at. */
struct cw_callee cw_identify_callee(struct cw_calls *calls, struct cw_provenance *result);
struct cw_callee cw_identify_current_callee(struct cw_calls *calls, struct cw_call *call);
/* False if the function is known to return no pointer. The type is void if it is not known. */
bool cw_result_type(struct cw_calls *calls, const struct cw_callee *callee, struct cw_type *ret);
