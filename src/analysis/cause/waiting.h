/* What a thread was doing when the process died: sending the signal, waiting, or neither. */
#pragma once

#include "runtimes/evidence.h"

/* Whether the thread was waiting or computing, and so did not send the signal that it got. */
bool cw_is_bystander(const struct cw_evidence *evidence);
/*
 * For evidence at a handled signal: whether that is a fault which no runtime causes on purpose,
 * and its handler was blocked or in a loop.
 */
bool cw_is_stuck_on_fault(const struct cw_evidence *handled);
