/* The inverse of cw_write_json. */
#pragma once

#include "base/error.h"
#include "report/report.h"

#include <jansson.h>

/* Fails with CW_NOT_A_DUMP for JSON that is not a report. Fields it does not know are skipped. */
bool cw_report_from_json(const json_t *root, struct cw_report **ret, struct cw_error *error);
bool cw_report_from_json_text(struct cw_bytes text, struct cw_report **ret, struct cw_error *error);
