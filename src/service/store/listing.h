/* The stored crashes as a triage report. */
#pragma once

#include "report/triage.h"
#include "service/store/store.h"

/* False when memory runs out. */
bool cw_store_list(struct cw_store_view *view, struct cw_triage *triage);
/* As cw_store_find, but also by the id under which a bucket of an older version is listed. */
bool cw_store_find_listed(struct cw_store_view *view, const char *wanted,
			  struct cw_stored_crash *ret);

struct cw_crash_filter {
	const char *wanted; /* as for cw_label_matches */
	uint64_t since;     /* as a label's time */
};

bool cw_crash_filter_passes(struct cw_crash_filter filter, const struct cw_label *label);
/* Leaves in the view only the buckets that have such a crash. */
void cw_store_filter(struct cw_store_view *view, struct cw_crash_filter filter);
