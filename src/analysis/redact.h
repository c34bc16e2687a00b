/* Makes a crash fit to be shown to strangers. */
#pragma once

#include "analysis/trace.h"

struct cw_redact_options {
	bool keep_stacks; /* every stack word and register, and not only addresses */
	bool drop_message;
};

/*
 * Takes out of `report` whatever tells of the user or of the program's data. If `analysis` is not
 * NULL, `*ret_dump` gets a new dump with its threads, modules and stacks, and nothing else.
 */
bool cw_redact(struct cw_report *report, struct cw_analysis *analysis,
	       struct cw_redact_options options, struct cw_dump **ret_dump, struct cw_error *error);
