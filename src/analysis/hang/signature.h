/* A hang is signed by the threads that are stuck, whichever thread took the signal. */
#pragma once

#include "analysis/trace.h"

/* Signs the report by its hang if that is its verdict, and else by its crash. */
bool cw_sign_verdict(struct cw_report *report, const struct cw_trace_options *options,
		     struct cw_error *error);
