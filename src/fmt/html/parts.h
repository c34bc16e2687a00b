/* What the pages of a report and of a triage share. data/ holds their style and script. */
#pragma once

#include "fmt/report/rows.h"

#include <stdio.h>

void cw_html_start(FILE *out, const char *title);
void cw_html_end(FILE *out, bool has_script);
/* Opens the bar that holds the filter; close it with cw_html_end_controls. */
void cw_html_start_controls(FILE *out, const char *placeholder);
void cw_html_end_controls(FILE *out);
/* A printable function name, whose template arguments take little room until they are clicked. */
void cw_html_name(FILE *out, const char *name);
/* If `folds_open`, the frames of each fold are in the page too, for the reader to open. */
void cw_html_frames(FILE *out, struct cw_arena *arena, const struct cw_view *view,
		    struct cw_rows rows, bool folds_open);
/* Who waits for whom, and the last words. */
void cw_html_message(FILE *out, struct cw_arena *arena, const struct cw_report *report);
/* Rows of a <dl>. The value may be NULL. */
void cw_html_fact(FILE *out, struct cw_arena *arena, const char *label, const char *value);
void cw_html_crash_facts(FILE *out, struct cw_arena *arena, const struct cw_report *report);
void cw_html_warnings(FILE *out, struct cw_arena *arena, const struct cw_report *report);
