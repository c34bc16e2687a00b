#pragma once

#include "report/triage.h"

#include <stdio.h>

bool cw_write_triage_sarif(FILE *out, const struct cw_triage *triage);
