/* The text of `coredumpctl info` or of systemd-coredump's message, however it was pasted. */
#pragma once

#include "base/error.h"
#include "report/report.h"

/*
 * Frames get a raw `symbol` at most. A module's range reaches only to its last frame, and is empty
 * where an old systemd printed no offsets. Of several crashes the last is read. Other text fails
 * with CW_NOT_A_DUMP.
 */
bool cw_report_from_coredumpctl(struct cw_bytes text, struct cw_report **ret,
				struct cw_error *error);
