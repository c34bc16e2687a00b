/* Names the system call that a seccomp filter refused. */
#pragma once

#include "dump/dump.h"
#include "report/report.h"

/* Rewords the crash's summary, if the core says how the call is numbered and libseccomp knows it.
 */
void cw_name_forbidden_call(struct cw_report *report, const struct cw_dump *dump);
