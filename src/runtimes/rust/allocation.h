#pragma once

#include "runtimes/evidence.h"

/* Whether a frame with no name is the one that reports a failed allocation and then aborts. */
bool cw_rust_allocation_failed(struct cw_evidence *evidence);
