#include "report/unwind_method.h"

const char *cw_method_name(enum cw_method method)
{
#define NAME(id, name) name,
	static const char *const names[] = { CW_METHODS(NAME) "unknown" };

	return names[method];
}
