/* The stored crashes as a triage report. */
#pragma once

#include "report/triage.h"
#include "service/store/store.h"

/* False when memory runs out. */
bool cw_store_list(struct cw_store_view *view, struct cw_triage *triage);
