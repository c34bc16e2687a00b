/*
 * The output formats, by name. Every writer returns false if memory runs out; write errors stay on
 * the stream.
 */
#pragma once

#include "fmt/style.h"
#include "report/triage.h"

#include <stdio.h>

/* The default is first, and NULL last. */
extern const char *const cw_report_format_names[], *const cw_triage_format_names[];

bool cw_write_report(FILE *out, const struct cw_report *report, const char *format,
		     struct cw_text_style style);
/* The triage must be sorted. */
bool cw_write_triage(FILE *out, const struct cw_triage *triage, const char *format,
		     struct cw_text_style style);
