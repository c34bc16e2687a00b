/* From a signed report to its bucket. */
#pragma once

#include "report/triage.h"

/* What the report does not say of a crash. */
struct cw_occurrence {
	const char *name; /* for the bucket's list of dumps; NULL to list nothing */
	uint64_t time;    /* in seconds since 1970; 0 if not known */
	uint64_t count;   /* of the crashes that it stands for */
};

/* Takes over the report, whatever the outcome. False when memory runs out. */
bool cw_triage_add_report(struct cw_triage *triage, struct cw_report *report,
			  struct cw_occurrence occurrence);
