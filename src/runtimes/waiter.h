/* What a runtime is given to tell what a thread waits for, and what it tells. */
#pragma once

#include "runtimes/evidence.h"

enum cw_futex_operation {
	CW_FUTEX_NONE, /* the thread is in no futex wait */
	CW_FUTEX_WAIT,
	CW_FUTEX_WAIT_BITSET,
	CW_FUTEX_LOCK_PI,
};

/* The arguments of the futex call that a thread is blocked in. */
struct cw_futex_wait {
	enum cw_futex_operation operation;
	uint64_t address;
	uint32_t expected;
	bool is_private, has_timeout;
	bool is_inline;     /* the code loads the call's number itself */
	bool is_in_wrapper; /* it takes the number from its caller, as syscall() does */
};

struct cw_waiter {
	/* Its origin is the frame that waits. The thread's frames are walked, but not listed. */
	const struct cw_evidence *evidence;
	struct cw_unwinder *unwinder;
	/* Of a live process, the bytes within CW_FUTEX_REACH of it are as old as the registers. */
	struct cw_futex_wait futex;

	/*
	 * It starts as what the system call alone shows. The holder is a tid as the process itself
	 * knows it, and a name is looked up for the address unless one is set.
	 */
	struct cw_wait wait;
	/* Only this process's threads take the lock, and a holder that exits leaves it locked. */
	bool outlives_holder;
	bool anyone_may_release; /* the lock does not check that its holder does */
};

/* Those that are known in a frame. It walks the stack again, since few threads keep them. */
struct cw_regs cw_waiter_registers(const struct cw_waiter *waiter, size_t depth);
