#pragma once

#include "values/activation.h"

/* Of the variable at that offset among a module's thread-local ones, in the context's thread. */
bool cw_thread_local_address(struct cw_value_context *context, struct cw_module *module,
			     uint64_t offset, uint64_t *ret);
