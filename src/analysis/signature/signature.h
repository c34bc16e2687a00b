/* Signatures: what tells one bug from another. */
#pragma once

#include "analysis/trace.h"

/* Raised whenever the algorithm or the built-in rules change the signature of any crash. */
enum {
	CW_SIGNATURE_VERSION = 2
};

/* Works from the report alone, so a saved one can be signed again. Fails on a bad rule file. */
bool cw_sign(struct cw_report *report, const struct cw_trace_options *options,
	     struct cw_error *error);
/* Signs a hang of this kind by the own functions in which these stacks wait, in any order. */
bool cw_sign_stacks(struct cw_report *report, const struct cw_trace_options *options,
		    const char *kind, const struct cw_backtrace *const *stacks, size_t count,
		    struct cw_error *error);
/* Whether its text has the site's function. */
bool cw_signature_names(const struct cw_signature *signature, const struct cw_site *site);
/* The innermost own frame that it names, or else any; NULL if there is none. */
const struct cw_frame *cw_signature_frame(const struct cw_report *report);
