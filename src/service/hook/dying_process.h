/* The incident that the kernel hands to a core_pattern handler. */
#pragma once

#include "service/incident.h"

/* `operands` follow the pid, and end with NULL. If they are bad, it complains. */
bool cw_read_dying_process(const char *pid, char *const *operands, struct cw_incident *incident);
