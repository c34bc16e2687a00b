/*
 * Finds the signal that a handler was dealing with when the process died. Some kernels leave a
 * signal frame's siginfo unwritten unless the handler asked for it, and the fault address there is
 * that of the thread's latest fault, however old: nothing in a frame is believed on its own.
 */
#pragma once

#include "runtimes/evidence.h"

/* Moves the evidence to the signal that began it all, where a handler hid that. */
void cw_find_original_signal(struct cw_evidence *evidence);
/* Whether the process sent the signal to itself. */
bool cw_is_self_sent(const struct cw_evidence *evidence);
