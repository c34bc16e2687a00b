/* Starts the command as a tracee, with the signals and descriptors that we were given. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct cw_launch {
	pid_t pid;
	int channel;
};

/* Leaves every signal blocked in the caller for good, so that a late one cannot cost the report. */
bool cw_launch(char *const *command, struct cw_launch *ret, struct cw_error *error);
/* Once the command has ended: fails if it never started. */
bool cw_launch_finish(struct cw_launch *launch, const char *name, struct cw_error *error);
