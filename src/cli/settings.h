/* The configuration file that the hook and the commands on its store share. */
#pragma once

#include "cli/command.h"

/* Fills in what the command line left open. If the file is bad, it complains. */
bool cw_apply_settings(struct cw_invocation *invocation, struct cw_arena *arena);
