/* The samples' call chains, merged into one tree. */
#pragma once

#include "base/arena.h"
#include "report/report.h"

#include <stdio.h>

/* Whole printable lines, one for each function; "" if the report has no samples. */
const char *cw_call_graph_lines(struct cw_arena *arena, const struct cw_report *report);
/* The same as a flame graph that needs no script. */
void cw_write_call_graph_html(FILE *out, const struct cw_report *report);
/* A line for each chain and its count. Without samples, the threads' stacks are the chains. */
bool cw_write_folded_stacks(FILE *out, const struct cw_report *report);
