/*
 * What Go's scheduler records when a thread moves between a goroutine's stack and its own. A
 * stripped program has neither symbols nor types for those records, so they are known by shape.
 */
#pragma once

#include "modules/space.h"

/*
 * In words. These fields of runtime.g and runtime.gobuf have stayed since Go 1.5. Each is believed
 * only if it points back to its owner, into the stack, or to code, as it should.
 */
enum {
	CW_G_STACK_LOW = 0,
	CW_G_STACK_HIGH = 1,
	CW_G_M = 6,
	CW_G_SCHED = 7, /* one more before Go 1.9 */
	CW_SCHED_SP = 0,
	CW_SCHED_PC = 1,
	CW_SCHED_G = 2,
	CW_SCHED_LINK = 4, /* one more before Go 1.25, after a word that is zero here */
};

bool cw_go_is_goroutine(struct cw_space *space, uint64_t address);

/* A thread that runs a goroutine, or may. */
struct cw_go_thread {
	uint64_t system_g;  /* the scheduler's own, on the thread's stack */
	uint64_t system_sp; /* where that stack's free part starts; 0 without a goroutine */
	uint64_t g;         /* the goroutine; 0 if there is none */
	struct cw_range stack;
	uint64_t pc, sp, link; /* where the goroutine left its stack; sp and link may be 0 */
};

/* The thread on one of whose stacks `sp` lies. `g` is a guess at one of its goroutines, or 0. */
bool cw_go_find_thread(struct cw_space *space, uint64_t sp, uint64_t g, struct cw_go_thread *ret);

/* Where runtime.asmcgocall may have come from. Start with a zeroed one. */
struct cw_go_c_call {
	uint64_t sp;
	uint64_t g; /* 0 if it stayed on one stack */
	unsigned tried;
};

/* The next candidate in its frame at `sp`, likeliest first. The frame holds stale words too. */
bool cw_go_next_c_call(struct cw_space *space, uint64_t sp, struct cw_go_c_call *call);

/*
 * The sp of runtime.cgocallback on the thread's stack, for its twin that ends at `frame_end`.
 * False if the runtime has given up that frame.
 */
bool cw_go_find_callback(struct cw_space *space, const struct cw_go_thread *thread,
			 uint64_t frame_end, uint64_t *ret);
