#include "runtimes/jit/functions.h"

enum {
	MAX_NAME_SIZE = 4096
};

void cw_jit_add(cw_jit_functions *functions, uint64_t start, uint64_t size, struct cw_bytes name)
{
	name.size = CW_MIN(name.size, MAX_NAME_SIZE);
	if (name.size && start + size > start)
		(void)cw_vector_push(functions, (struct cw_jit_function){ { start, start + size },
									  name,
									  functions->count });
}

void cw_jit_sort(cw_jit_functions *functions)
{
	uint64_t reach = 0;

	cw_vector_sort(functions, cw_compare_keys);
	CW_EACH (function, *functions)
		function->reach = reach = CW_MAX(reach, function->range.end);
}

const struct cw_jit_function *cw_jit_function_at(const cw_jit_functions *functions,
						 uint64_t address)
{
	const struct cw_jit_function *latest = NULL, *at = cw_vector_floor(functions, address);

	for (; at && at->reach > address; at = at == functions->items ? NULL : at - 1)
		if (address < at->range.end && (!latest || at->age > latest->age))
			latest = at;
	return latest;
}
