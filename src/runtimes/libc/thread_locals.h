/* Where glibc puts a shared library's thread-local variables. */
#pragma once

#include "symbols/symbols.h"

bool cw_libc_thread_locals(struct cw_space *space, struct cw_symbols *symbols,
			   const struct cw_module *module, uint64_t thread_pointer, uint64_t *ret);
