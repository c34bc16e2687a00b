/* Knows the runtimes' functions by name. */
#pragma once

#include "runtimes/runtime.h"

/* The patterns are fnmatch's, with spaces between them. False if either argument is NULL. */
bool cw_matches_any(const char *patterns, const char *name);
/* Whether the function, which may be NULL, has the role in any runtime of the list. */
bool cw_has_role(const struct cw_runtime *const *runtimes, const char *function, enum cw_role role);
