/* Signatures: what tells one bug from another. */
#pragma once

#include "analysis/trace.h"

/* Raised whenever the algorithm or the built-in rules change the signature of any crash. */
enum {
	CW_SIGNATURE_VERSION = 1
};

/* Works from the report alone, so a saved one can be signed again. Fails on a bad rule file. */
bool cw_sign(struct cw_report *report, const struct cw_trace_options *options,
	     struct cw_error *error);
/* The innermost frame that it names; NULL if there is none. */
const struct cw_frame *cw_signature_frame(const struct cw_report *report);
