/* One runtime.g. Its fields move with most releases, so they are found by what they hold. */
#pragma once

#include "runtimes/go/all_goroutines.h"
#include "symbols/symbols.h"

/* As in runtime/runtime2.go, where a number is never used again for another meaning. */
enum cw_go_status {
	CW_GO_IDLE = 0,
	CW_GO_RUNNABLE = 1,
	CW_GO_RUNNING = 2,
	CW_GO_IN_SYSTEM_CALL = 3,
	CW_GO_WAITING = 4,
	CW_GO_DEAD = 6,
	CW_GO_COPYING_STACK = 8,
	CW_GO_PREEMPTED = 9,
	CW_GO_LEAKED = 10,
	CW_GO_SPARE = 11, /* kept for a call from a thread of C's own */
	CW_GO_STATUSES,
};

struct cw_go_goroutine {
	uint64_t address, id;
	struct cw_range stack;
	uint64_t pc, sp, link; /* where it left off; all 0 while it runs, and the link mostly */
	uint64_t start_pc, creator_pc, creator_id;
	uint64_t waiting; /* its first runtime.sudog, if it waits for a channel */
	uint32_t status;  /* enum cw_go_status, unless a later release has more */
	uint8_t wait_reason;
};

struct cw_go_goroutine_layout {
	struct cw_space *space;
	struct cw_symbols *symbols;
	/* In words. The other fields keep their distance from these. */
	size_t stack_top;  /* stktopsp */
	size_t creator_pc; /* gopc; 0 if it was not found */
	bool has_creator_id;
};

/* Learns from the list's first goroutines. False if no layout fits them. */
bool cw_go_learn_goroutine_layout(struct cw_space *space, struct cw_symbols *symbols,
				  struct cw_go_list list, struct cw_go_goroutine_layout *ret);
/* False if it was not dumped, or is no goroutine. */
bool cw_go_read_goroutine(const struct cw_go_goroutine_layout *layout, uint64_t address,
			  struct cw_go_goroutine *ret);
