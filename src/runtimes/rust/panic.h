#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is a panic or a failed allocation. */
bool cw_explain_rust(struct cw_evidence *evidence);
/* Finds a panic's location. */
void cw_rust_panic_details(const struct cw_crash *crash, struct cw_arena *arena,
			   struct cw_crash_details *details);
