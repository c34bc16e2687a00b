#pragma once

#include "report/report.h"

#include <stdio.h>

bool cw_write_json(FILE *out, const struct cw_report *report);
