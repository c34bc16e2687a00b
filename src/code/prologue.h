/* Tells where functions begin, with no symbols to say so. */
#pragma once

#include "code/instructions.h"

enum {
	CW_FUNCTION_ALIGNMENT = 16 /* that compilers prefer, where instructions need none */
};

/* Whether the code here builds a frame from nothing. A leaf without one is not recognised. */
bool cw_is_function_entry(struct cw_code_context *code, uint64_t address);
