/* Constants that lie among the code, and would decode as anything. */
#pragma once

#include "code/context.h"

/* Whether some instruction nearby loads what is at the address, which has its mode bits. */
bool cw_is_literal(struct cw_code_context *code, uint64_t address);
