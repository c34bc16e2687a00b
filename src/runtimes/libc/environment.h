/* The array `environ`, as setenv and putenv have left it. */
#pragma once

#include "runtimes/runtime.h"

void cw_libc_environment(struct cw_space *space, struct cw_symbols *symbols, cw_variable_fn *visit,
			 void *context);
