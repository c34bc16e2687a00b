#include "runtimes/rust/locks.h"

#include "base/text.h"

enum {
	MAX_DEPTH = 3, /* syscall(), futex_wait, and the lock's own function */
};

bool cw_rust_waits(struct cw_waiter *waiter)
{
	static const struct {
		const char *part;
		enum cw_wait_kind kind;
		bool is_first_field; /* the futex is, and so its address is the object's */
	} types[] = {
		{ "::Mutex", CW_WAIT_MUTEX, true },
		{ "::RwLock", CW_WAIT_RWLOCK, false },
		{ "::Condvar", CW_WAIT_CONDITION, true },
		{ "::Once", CW_WAIT_ONCE, false },
	};

	if (waiter->futex.operation != CW_FUTEX_WAIT_BITSET || waiter->futex.is_inline)
		return false;
	for (size_t depth = 1; depth < MAX_DEPTH; depth++) {
		const char *function = cw_evidence_function(waiter->evidence, depth);

		if (!function || !cw_starts_with(function + (*function == '<'), "std::s"))
			return false;
		for (size_t i = 0; i < CW_COUNT(types); i++) {
			if (!strstr(function, types[i].part))
				continue;
			waiter->wait.kind = types[i].kind;
			if (!types[i].is_first_field)
				waiter->wait.address = 0;
			return true;
		}
	}
	return false;
}
