/* Tells from a file's content whether an output may take its place. */
#pragma once

#include "base/error.h"

enum cw_output_kind {
	CW_OUTPUT_REPORT,
	CW_OUTPUT_MINIDUMP,
	CW_OUTPUT_CORE,
	CW_OUTPUT_BUNDLE,
};

/*
 * An output may replace plain text, and what corewalk wrote of the same kind. For any other file
 * it fails, and says what that is. No more than a file's headers is read.
 */
bool cw_check_replaceable(const char *path, enum cw_output_kind kind, struct cw_error *error);

/* Whether the file begins as the JSON report of `triage`, `run` or `list` does. */
bool cw_is_triage_report(const char *path);
