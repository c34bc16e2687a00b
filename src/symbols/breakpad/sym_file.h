/* Breakpad's .sym files. Addresses are run-time addresses. */
#pragma once

#include "symbols/symbols.h"

/* Searches the debug directories; NULL if none has a file with the module's id. */
struct cw_breakpad *cw_breakpad_open(struct cw_space *space, struct cw_module *module);
/* A file's text, which is borrowed, for a module loaded at `base`. NULL when memory runs out. */
struct cw_breakpad *cw_breakpad_parse(struct cw_bytes text, uint64_t base);
void cw_breakpad_close(struct cw_breakpad *file);
struct cw_source_frames cw_breakpad_lookup(struct cw_breakpad *file, uint64_t address,
					   struct cw_arena *arena);

/*
 * Visits the text of the STACK CFI rules that hold at the address, oldest first. False if there
 * are none, or once the visitor says so.
 */
bool cw_breakpad_visit_cfi(const struct cw_breakpad *file, uint64_t address,
			   bool (*visit)(void *context, struct cw_bytes rules), void *context);
