/* Lists of names, written as fnmatch's patterns with spaces between them. */
#pragma once

#include <stdbool.h>

/* False if either is NULL. */
bool cw_matches_any(const char *patterns, const char *name);
