/* systemd-coredump's directory of cores, which only root writes to. */
#pragma once

#include "service/incident.h"

/* Whether the path is in the directory, and named for the incident's user and pid. */
bool cw_is_core_of(const struct cw_incident *incident, const char *path);
/* Whether such a core is there, and has the incident's time as well. */
bool cw_core_confirms(const struct cw_incident *incident, const char *path);
/*
 * Opens the incident's core, or notes why not. systemd-coredump withholds a privileged process's
 * core from its user, but so it does with every core of a system account.
 */
void cw_open_systemd_core(struct cw_incident *incident, const char *path);
/* The latest matching core that the caller may read, for those who may not read the journal. */
bool cw_find_systemd_core(const char *wanted, struct cw_incident *incident);
/* Visits all of those, in no set order and whatever `visit` returns. */
void cw_visit_systemd_cores(cw_incident_fn *visit, void *context);
