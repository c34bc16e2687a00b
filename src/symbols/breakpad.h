/* Breakpad's .sym files. Addresses are run-time addresses. */
#pragma once

#include "symbols/symbols.h"

/* Searches the debug folders; NULL if none has a file with the module's id. */
struct cw_breakpad *cw_breakpad_open(struct cw_space *space, struct cw_module *module);
void cw_breakpad_close(struct cw_breakpad *file);
struct cw_places cw_breakpad_lookup(struct cw_breakpad *file, uint64_t address,
				    struct cw_arena *arena);
