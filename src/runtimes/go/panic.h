#pragma once

#include "runtimes/evidence.h"

/* Concludes the crash if it is a panic or a fatal error. */
bool cw_explain_go(struct cw_evidence *evidence);
/* Whether the exit ends a panic, a fatal error, or the report of a fatal signal. */
bool cw_go_is_fatal_exit(struct cw_evidence *evidence);
/* Whether the crash is the fatal error for a program in which no goroutine can go on. */
bool cw_is_go_deadlock(const struct cw_crash *crash);
