#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if a sanitizer reported it. */
bool cw_explain_sanitizer(struct cw_evidence *evidence);
