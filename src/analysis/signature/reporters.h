/* Finds, by their code, the functions that only report a failure. */
#pragma once

#include "code/context.h"
#include "report/report.h"

/* Sets `is_noreturn` and `is_reporter` in the crashed thread. True if anything was not yet set. */
bool cw_mark_reporters(struct cw_report *report, struct cw_code_context *code);
