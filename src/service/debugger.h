/* Opens gdb on a recorded crash. */
#pragma once

#include "modules/space.h"
#include "service/incident.h"

/*
 * Replaces this process, so it returns only on failure. gdb has the rights of the crashed user.
 * `commands` are gdb's, and end with NULL.
 */
bool cw_exec_debugger(const struct cw_incident *incident, const struct cw_search_options *search,
		      const char *const *commands, struct cw_error *error);
