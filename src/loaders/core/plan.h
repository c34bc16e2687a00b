/* What to keep of a core that goes by only once. */
#pragma once

#include "loaders/core/core.h"

/* Tells a source that cannot keep everything what an analysis is likely to read. */
void cw_core_plan(const struct cw_core *core);
