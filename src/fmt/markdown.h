#pragma once

#include "fmt/style.h"
#include "report/triage.h"

#include <stdio.h>

bool cw_write_markdown(FILE *out, const struct cw_report *report, struct cw_text_style style);
bool cw_write_triage_markdown(FILE *out, const struct cw_triage *triage,
			      struct cw_text_style style);
