/* What the slots of a module's global offset table stand for. */
#pragma once

#include "code/context.h"

struct cw_import {
	const char *name; /* NULL for a function of the module's own */
	uint64_t target;  /* 0 if it is not known: lazy binding may not have happened */
};

/* False if no relocation fills the slot at this run-time address, or if it may change later. */
bool cw_import_at(struct cw_code_context *code, uint64_t slot, struct cw_import *ret);
/* The pointer at a run-time address: from the dump, or as the loader would have made it. */
bool cw_relocated_pointer(struct cw_code_context *code, uint64_t address, uint64_t *ret);
/* What the module's code keeps in the architecture's `got_register`; 0 if that is not known. */
uint64_t cw_got_pointer(struct cw_code_context *code, uint64_t code_address);
/* If a stub that the loader rewrites begins here, fills in the jump that it stands for. */
bool cw_lower_stub(struct cw_code_context *code, uint64_t address, struct cw_insn *insn);
/* Puts the value of a `got_register` that never changes into a decoded instruction. */
void cw_link_insn(struct cw_code_context *code, uint64_t address, struct cw_insn *insn);
