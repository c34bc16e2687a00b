/*
 * Writers of a sorted triage. Each returns false if memory runs out; write errors stay on the
 * stream.
 */
#pragma once

#include "fmt/report/formats.h"
#include "report/triage.h"

bool cw_write_triage_text(FILE *out, const struct cw_triage *triage, struct cw_text_style style);
bool cw_write_triage_json(FILE *out, const struct cw_triage *triage);
bool cw_write_triage_markdown(FILE *out, const struct cw_triage *triage);
bool cw_write_triage_html(FILE *out, const struct cw_triage *triage);
bool cw_write_triage_junit(FILE *out, const struct cw_triage *triage);
bool cw_write_triage_sarif(FILE *out, const struct cw_triage *triage);

/* The formats' names, with the default first and NULL last. */
extern const char *const cw_triage_format_names[];
bool cw_write_triage(FILE *out, const struct cw_triage *triage, const char *format,
		     struct cw_text_style style);
