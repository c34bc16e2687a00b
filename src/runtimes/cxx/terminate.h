#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is an uncaught exception, or another way to std::terminate. */
bool cw_explain_cxx(struct cw_evidence *evidence);
/* Concludes the crash if `slot` is that of a pure virtual function in a vtable. */
bool cw_explain_empty_slot(struct cw_evidence *evidence, uint64_t slot);
/* Finds an uncaught exception's type. */
void cw_exception_details(const struct cw_crash *crash, struct cw_arena *arena,
			  struct cw_crash_details *details);
