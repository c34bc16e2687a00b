/* The arguments and local variables of a call, as its source has them. */
#pragma once

#include "values/value.h"

enum {
	CW_MAX_LOCALS = 256
};

struct cw_die_list {
	Dwarf_Die dies[CW_MAX_LOCALS];
	size_t count;
};

struct cw_locals {
	const struct cw_activation *frame;
	const struct cw_site *site;
	struct cw_die_list scopes, variables;
};

struct cw_local {
	const char *name;
	bool is_argument;
	struct cw_type type;
	const char *stale; /* what to show if its bytes are not its value; else NULL */
	struct cw_typed_value value;
};

/* Those of the call at `site`, `inline_depth` out from the frame's innermost. Returns how many. */
size_t cw_list_locals(const struct cw_activation *frame, const struct cw_site *site,
		      size_t inline_depth, struct cw_locals *ret);
/* Renews the context's budget. The value may lie in `room`. */
struct cw_local cw_local_at(struct cw_locals *locals, size_t index, struct cw_assembled *room);
