/* From the threads' waits to a proof that some can never go on. */
#pragma once

#include "report/report.h"

/* Sets the report's hang if there is one. It needs every thread of the process. */
void cw_find_hang(struct cw_report *report);
