/* A triage as Prometheus's text format, for a textfile collector. */
#pragma once

#include "report/triage.h"

#include <stdio.h>

bool cw_write_triage_prometheus(FILE *out, const struct cw_triage *triage);
