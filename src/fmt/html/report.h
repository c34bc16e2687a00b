/* A report as a page that needs no other file. */
#pragma once

#include "fmt/style.h"
#include "report/report.h"

#include <stdio.h>

bool cw_write_html(FILE *out, const struct cw_report *report, struct cw_text_style style);
