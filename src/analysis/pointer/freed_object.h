/* Whether a bad pointer was read out of an object that had been freed. */
#pragma once

#include "analysis/pointer/trail.h"

/* Sets the crash's `heap` if so. It needs no debug information. */
void cw_find_freed_object(struct cw_evidence *evidence, const struct cw_trail *trail);
