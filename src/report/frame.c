#include "report/frame.h"

const char *cw_method_name(enum cw_method method)
{
#define NAME(id, name) name,
	static const char *const names[] = { CW_METHODS(NAME) "unknown" };

	return names[method];
}

const char *cw_stop_name(enum cw_stop stop)
{
	static const char *const names[] = { "outermost", "no-caller", "memory-missing", "limit" };

	return names[stop];
}
