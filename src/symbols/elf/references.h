/* Finds the uses of an address in a module's code. */
#pragma once

#include "symbols/elf/linked_code.h"

enum {
	CW_LISTED_REFERENCES = 16
};

struct cw_references {
	uint64_t items[CW_LISTED_REFERENCES]; /* an address within each instruction */
	size_t count;
};

/* The first calls and jumps to `target` on both sides of `range`, within a quick search's reach. */
struct cw_references cw_references_near(const struct cw_linked_code *code, struct cw_range range,
					uint64_t target);
