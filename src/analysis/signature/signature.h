/* What others need to know of signatures. They are made by cw_sign, in analysis/passes.h. */
#pragma once

#include "report/report.h"

/* Raised whenever the algorithm or the built-in rules change the signature of any crash. */
enum {
	CW_SIGNATURE_VERSION = 1
};

/* The innermost frame that it names; NULL if there is none. */
const struct cw_frame *cw_signature_frame(const struct cw_report *report);
