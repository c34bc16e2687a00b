#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is an uncaught exception, or another way to std::terminate. */
bool cw_explain_cxx(struct cw_evidence *evidence);
