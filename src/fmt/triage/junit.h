#pragma once

#include "fmt/style.h"
#include "report/triage.h"

#include <stdio.h>

bool cw_write_triage_junit(FILE *out, const struct cw_triage *triage, struct cw_text_style style);
