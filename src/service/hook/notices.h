/*
 * Runs the administrator's command for each new bucket. A notice waits in the store until the
 * command has succeeded, so it can be sent by a process that has a network where the hook has none.
 */
#pragma once

#include "service/incident.h"

/* For the first crash of an owner's bucket, once it is stored. Another owner may have been first.
 */
void cw_queue_notice(const char *store, const struct cw_finding *finding,
		     const struct cw_incident *incident);
/* Both only log their failures. */
void cw_send_notices(const char *store, const char *command);
