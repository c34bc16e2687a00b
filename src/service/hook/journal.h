/* systemd-coredump's entries in the journal, and our own. */
#pragma once

#include "service/incident.h"

struct cw_journal;

/* Fails with CW_UNSUPPORTED where there is no libsystemd. */
bool cw_journal_open(struct cw_journal **ret, struct cw_error *error);
/* Close it before a worker starts, which would inherit its files. Takes NULL. */
void cw_journal_close(struct cw_journal *journal);

/* Goes to just after the entry, or to where it was. False if that is no cursor. */
bool cw_journal_seek(struct cw_journal *journal, const char *cursor);
/*
 * Reads on to the next crash that systemd-coredump logged and the caller may see, waiting up to
 * `patience` seconds for one. `*found` tells whether the empty `incident` was filled.
 */
bool cw_journal_next(struct cw_journal *journal, uint64_t patience, struct cw_incident *incident,
		     bool *found, struct cw_error *error);
/* The latest such crash that matches, and came after `known` unless that is NULL. */
bool cw_journal_find(struct cw_journal *journal, const char *wanted, const struct cw_label *known,
		     struct cw_incident *incident);
/* Visits such crashes, the latest first. */
void cw_journal_visit(struct cw_journal *journal, cw_incident_fn *visit, void *context);
/* Of the entry that was read last, crash or not; NULL if there is none. */
const char *cw_journal_cursor(struct cw_journal *journal, struct cw_arena *arena);

/* `count` is the number of crashes in its bucket. A failure to log is ignored. */
void cw_journal_log(const struct cw_finding *finding, const char *unit, uint64_t count);
