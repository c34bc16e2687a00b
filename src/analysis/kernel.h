/* What only a kernel's report has. */
#pragma once

#include "dump/kernel.h"
#include "report/report.h"

void cw_describe_kernel(const struct cw_kernel *kernel, struct cw_report *report);
