/* Sentences that tell the user what is lost and what to do about it. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* A zeroed list is empty. It is not locked. */
struct cw_warnings {
	CW_VECTOR(const char *) list;
	struct cw_arena arena;
};

/* Repeats are dropped, and so is whatever comes after the first few hundred. */
__attribute__((format(printf, 2, 3))) void cw_warn(struct cw_warnings *warnings, const char *format,
						   ...);
void cw_warnings_deinit(struct cw_warnings *warnings);
