#include "runtimes/providers.h"

#include "runtimes/roles.h"

struct cw_symbol_providers cw_runtime_providers(void)
{
	struct cw_symbol_providers providers = { 0 };

	CW_EACH_RUNTIME (runtime)
		if (runtime->symbols)
			providers.items[providers.count++] = runtime->symbols;
	return providers;
}

struct cw_unwind_methods cw_runtime_methods(void)
{
	struct cw_unwind_methods methods = { 0 };

	CW_EACH_RUNTIME (runtime)
		if (runtime->unwind)
			methods.items[methods.count++] = runtime->unwind;
	return methods;
}

bool cw_runtime_is_noreturn(const char *symbol)
{
	return cw_has_role(cw_runtimes, symbol, CW_ROLE_NORETURN);
}
