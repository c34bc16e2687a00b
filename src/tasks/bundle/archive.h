/* One attachment for a bug report. */
#pragma once

#include "dump/dump.h"
#include "report/report.h"

#include <stdio.h>

/* What cw_redact has left. */
struct cw_bundle {
	const struct cw_report *report;
	struct cw_dump *dump; /* NULL if there was only a report */
	bool keeps_stacks;
};

/* What it holds and what it does not, a sentence each; then NULL. NULL when memory runs out. */
const char *const *cw_bundle_contents(const struct cw_bundle *bundle, struct cw_arena *arena);

/* The end of `name` picks .zip, .tar.gz, .tar.bz2 or plain .tar; any other gives .tar.xz. */
bool cw_write_bundle(FILE *out, const char *name, const struct cw_bundle *bundle,
		     struct cw_error *error);
