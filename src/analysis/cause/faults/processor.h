/* Sorts the processor's faults, and explains those that are not about memory. */
#pragma once

#include "runtimes/evidence.h"

/* False, and nothing is concluded, if the signal is not a fault. */
bool cw_explain_fault(struct cw_evidence *evidence);
