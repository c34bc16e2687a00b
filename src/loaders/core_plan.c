#include "loaders/core.h"

bool cw_core_plan(const struct cw_core *core)
{
	return core->source->plan(core->source, NULL, 0);
}
