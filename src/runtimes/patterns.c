#include "runtimes/patterns.h"

#include "base/util.h"

#include <fnmatch.h>
#include <string.h>

enum {
	MAX_PATTERN = 96
};

bool cw_matches_any(const char *patterns, const char *name)
{
	while (name && patterns && *patterns) {
		char pattern[MAX_PATTERN + 1];
		size_t length = strcspn(patterns, " ");

		/* Most patterns fail at their first character. */
		if (*patterns == *name || strchr("*?[", *patterns)) {
			*(char *)mempcpy(pattern, patterns, CW_MIN(length, MAX_PATTERN)) = '\0';
			if (!fnmatch(pattern, name, 0))
				return true;
		}
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}
