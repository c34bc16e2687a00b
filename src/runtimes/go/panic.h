#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is a panic or a fatal error. */
bool cw_explain_go(struct cw_evidence *evidence);
