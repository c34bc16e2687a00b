/* The half of `corewalk symbolize` that takes a saved report instead of addresses. */
#pragma once

#include "cli/command.h"

/* Reads the one operand, or standard input if there is none, and returns the exit status. */
int cw_symbolize_saved(const struct cw_invocation *invocation);
