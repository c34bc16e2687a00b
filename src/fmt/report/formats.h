/* Writers of one report. Each returns false if memory runs out; write errors stay on the stream. */
#pragma once

#include "report/report.h"

#include <stdio.h>

struct cw_text_style {
	bool color;
	bool every_frame; /* otherwise the middle of a very long trace is left out */
};

bool cw_write_text(FILE *out, const struct cw_report *report, struct cw_text_style style);
bool cw_write_json(FILE *out, const struct cw_report *report);
bool cw_write_markdown(FILE *out, const struct cw_report *report);
bool cw_write_html(FILE *out, const struct cw_report *report);
