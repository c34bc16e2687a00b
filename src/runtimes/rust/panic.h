#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is a panic or a failed allocation. */
bool cw_explain_rust(struct cw_evidence *evidence);
