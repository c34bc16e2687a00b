/* Signals that a process, a timer or the kernel sent, as against faults. */
#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if another process, a resource limit or a division routine sent it. */
bool cw_explain_known_sender(struct cw_evidence *evidence);
/* The last resort: it always concludes. */
bool cw_explain_bare_signal(struct cw_evidence *evidence);
