/*
 * musl and libstdc++ print a failed assertion and keep nothing of it. Its parts are constants,
 * though, which the code just before the call loads.
 */
#pragma once

#include "runtimes/evidence.h"

/* The text of an assertion, from the constants that the frame at that depth passed. */
const char *cw_assertion_at_call(struct cw_evidence *evidence, size_t depth);
/* Finds a failed assertion's condition. */
void cw_assertion_details(const struct cw_crash *crash, struct cw_arena *arena,
			  struct cw_crash_details *details);
