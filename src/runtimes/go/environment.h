/* Go keeps its environment in a slice of strings, which begins as a copy of the initial ones. */
#pragma once

#include "runtimes/runtime.h"

void cw_go_environment(struct cw_space *space, struct cw_symbols *symbols, cw_variable_fn *visit,
		       void *context);
