/* The incident that the kernel hands to a core_pattern handler. */
#pragma once

#include "service/incident.h"

/* What the kernel says on the handler's command line. The core is on standard input. */
struct cw_dying_process {
	uint32_t pid;
	struct cw_owner owner;
	int signal;
	uint64_t seconds; /* since 1970 */
	uint64_t core_limit;
	int pidfd; /* -1 from a kernel that gives none */
};

bool cw_read_dying_process(const struct cw_dying_process *process, struct cw_incident *incident,
			   struct cw_error *error);
