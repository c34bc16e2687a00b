/* Makes a crash fit to be shown to strangers. */
#pragma once

#include "analysis/trace.h"

/*
 * Takes out of `report` whatever tells of the user or of the program's data. If `analysis` is not
 * NULL, `*ret_dump` gets a new dump with its threads, modules and stacks, and nothing else.
 * Unless `keep_stacks` is set, stack words and registers stay only if they point at code or a
 * stack.
 */
bool cw_redact(struct cw_report *report, struct cw_analysis *analysis, bool keep_stacks,
	       struct cw_dump **ret_dump, struct cw_error *error);
