/* What a pattern in a user's rule can match. */
#pragma once

#include "analysis/signature/rules.h"

/* Why the pattern can match nothing of this subject; NULL if it can. */
const char *cw_pattern_flaw(enum cw_rule_subject subject, const char *pattern,
			    struct cw_arena *arena);
/* Names a character that cannot be seen, such as a no-break space; NULL if there is none. */
const char *cw_invisible_flaw(const char *text, struct cw_arena *arena);
/* Whether it has template arguments, or another part of a name that signatures leave out. */
bool cw_pattern_needs_full_name(const char *pattern, struct cw_arena *arena);
/* Whether a space after this much belongs to it, as in "Map<int, " and "(anonymous ". */
bool cw_pattern_goes_on(const char *start, size_t length);
