/* Why a kernel died, from its log and the crashed CPU's stack. */
#pragma once

#include "runtimes/evidence.h"

/* It answers for every kernel's dump, and moves the origin past the panic's machinery. */
bool cw_explain_linux(struct cw_evidence *evidence);
void cw_read_linux_details(const struct cw_crash *crash, struct cw_arena *arena,
			   struct cw_crash_details *details);
