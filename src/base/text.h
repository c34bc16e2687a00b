/* Comparisons of strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool cw_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* NULL equals only NULL. */
static inline bool cw_same_text(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) == 0 : left == right;
}
