/* The rule for a pc, from what the code does between its function's entry and there. */
#pragma once

#include "code/forward.h"
#include "code/paths.h"

enum {
	CW_WHOLE_FUNCTION = 200000 /* a budget, in instructions */
};

enum cw_reach {
	CW_UNREACHABLE,
	CW_PERHAPS_REACHABLE, /* through a jump whose target is unknown */
	CW_REACHED,
};

/* A search for the goal, which can be taken further. Zero it, then set what precedes `arrival`. */
struct cw_approach {
	struct cw_code_context *code;
	struct cw_goal goal;
	bool stays_in_function; /* it follows no tail call */
	bool presumes_returns;  /* it looks into no callee, which is quick but less sure */
	struct cw_path arrival; /* once the goal is reached */

	struct cw_explorer explorer;
	uint64_t entry; /* 0 unless the search began at one */
	bool met_switch, met_tail_call;
	uint64_t furthest; /* the highest address explored near the goal */
	/* The states at which the function does its work, one for each sp. */
	struct cw_body_state {
		size_t votes;
		struct cw_path *path;
	} bodies[8];
};

enum cw_reach cw_approach_from(struct cw_approach *approach, const struct cw_path *start,
			       size_t budget);
enum cw_reach cw_approach_from_entry(struct cw_approach *approach, uint64_t entry);
/* The same for a search that is taken no further, and so needs no deinit. */
enum cw_reach cw_approach_once(struct cw_approach *approach, uint64_t entry, size_t budget);
/* Goes on from a block that nothing was seen to lead to, with the state of the function's body. */
bool cw_approach_from_orphan(struct cw_approach *approach, uint64_t start);
void cw_approach_deinit(struct cw_approach *approach);

/* From the state on arrival, using only the `usable` registers to find the frame. */
bool cw_rule_from_state(const struct cw_arch *arch, const struct cw_path *path, uint64_t usable,
			struct cw_rule *ret);
