#include "runtimes/providers.h"

#include "runtimes/runtime.h"

struct cw_unwind_methods cw_runtime_methods(void)
{
	struct cw_unwind_methods methods = { 0 };

	CW_EACH_RUNTIME (runtime)
		if (runtime->unwind)
			methods.items[methods.count++] = runtime->unwind;
	return methods;
}
