/* The channel or the lock that a goroutine waits for. Go records no lock's holder. */
#pragma once

#include "base/map.h"
#include "report/wait.h"
#include "runtimes/go/goroutine.h"
#include "unwinders/walker.h"

/* Zero it, then set the first two. */
struct cw_go_waits {
	struct cw_space *space;
	struct cw_symbols *symbols;
	struct cw_map operations; /* by a return address within them */
};

struct cw_wait cw_go_wait_of(struct cw_go_waits *waits, const struct cw_go_goroutine *goroutine,
			     const struct cw_stack *stack);
