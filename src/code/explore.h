/*
 * Follows the control flow along the safest paths first, tracking a state on each. A path's risk
 * grows wherever it may part from what the program can really do: above all at a call, which may
 * never return.
 */
#pragma once

#include "code/paths.h"

/* Runs until a hook says CW_DONE (true), or paths or budget run out. It can be run again. */
bool cw_explore(struct cw_explorer *explorer);
