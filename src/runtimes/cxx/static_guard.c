#include "runtimes/cxx/static_guard.h"

#include "base/text.h"
#include "symbols/demangle.h"

enum {
	/* libstdc++ sets the second byte while a thread initializes, and the third if others wait.
	 */
	PENDING_AND_AWAITED = 0x00010100,
};

/* A guard's symbol is its variable's, with "GV" after the "_Z". */
static const char *guarded_variable(const struct cw_evidence *evidence, uint64_t guard)
{
	struct cw_symbol symbol;

	if (!cw_symbols_at(evidence->symbols, guard, &symbol) ||
	    !cw_starts_with(symbol.name, "_ZGV"))
		return NULL;

	const char *variable =
		cw_arena_printf(evidence->arena, "_Z%s", symbol.name + strlen("_ZGV"));
	return variable ? cw_function_name(evidence->arena, variable) : NULL;
}

bool cw_waits_for_static_guard(struct cw_waiter *waiter)
{
	const struct cw_futex_wait *futex = &waiter->futex;

	if (futex->operation != CW_FUTEX_WAIT || futex->is_private || futex->has_timeout ||
	    futex->expected != PENDING_AND_AWAITED)
		return false;
	waiter->wait.kind = CW_WAIT_STATIC_GUARD;
	waiter->wait.name = guarded_variable(waiter->evidence, futex->address);
	return true;
}
