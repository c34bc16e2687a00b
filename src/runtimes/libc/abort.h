#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if one of the library's checks failed. */
bool cw_explain_libc(struct cw_evidence *evidence);
