/* What the program that a process has just started means for its tracer. */
#pragma once

#include "base/map.h"

#include <sys/types.h>

enum cw_program_trait {
	CW_MAY_USE_PTRACE = 1,
	CW_MAY_EXIT_FATALLY = 2, /* its runtime reports fatal errors, and exits with no signal */
};

/* Looks into each file once: `known`, a map to be deinitialised, remembers them. */
unsigned cw_program_traits(struct cw_map *known, pid_t pid);
/* Tells the user if the process would have gained privileges, were it not traced. */
void cw_check_privileges(pid_t pid);
