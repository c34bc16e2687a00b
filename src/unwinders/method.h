/* What an unwinding method sees. A method only proposes a caller; the walker judges it. */
#pragma once

#include "base/map.h"
#include "unwinders/rule.h"
#include "unwinders/walker.h"

/* A frame during a walk. Its pc keeps its mode bits, and its sp any bias. */
struct cw_step {
	struct cw_regs regs;
	/*
	 * Registers that no callee is known to have changed. They are never shown, but a
	 * rule may use them: a compiler relies on a scratch register across a call only if it knows
	 * that it survives.
	 */
	uint64_t presumed;
	uint8_t method; /* preset to the proposing method's own */
	bool interrupted;
	bool changes_stack;    /* its sp need not lie beyond its callee's */
	bool is_context_start; /* see cw_stack_frame */
	bool gap, doubtful;
	struct cw_stack_signal signal; /* `sp` is 0 unless a signal frame gave this one */
};

enum cw_outcome {
	CW_NO_ANSWER, /* the next method may know */
	CW_PROPOSED,
	CW_OUTERMOST,
	CW_MEMORY_MISSING, /* the method knows where to look, but that was not dumped */
	CW_STACK_CUT_OFF,  /* likewise, and the place is further out on the frame's own stack */
};

struct cw_unwinder {
	struct cw_space *space;
	struct cw_symbols *symbols;
	const struct cw_arch *arch;
	struct cw_walk_options options;
	struct cw_arena arena;
	bool ignores_symbols; /* for measuring code analysis on its own */
	size_t walks;
	struct cw_map points[2]; /* see point.h; of return addresses, then of interrupted pcs */
	struct cw_point *recent_points[64];
	const struct cw_mapping *recent_stack;
	struct cw_map proofs; /* see witness.h */
	bool is_trying_chain;
	bool has_no_chain;     /* further out on this stack, so seeking one again is futile */
	size_t resuming_steps; /* callers proposed, and links of their chains followed */
	struct cw_cfi *cfi;
	struct cw_code_cache *code;
};

/* Forgets every register without clearing their values, which would cost much of a step's time. */
static inline void cw_step_reset(struct cw_step *step, enum cw_method method)
{
	step->regs.known = step->presumed = 0;
	step->method = (uint8_t)method;
	step->interrupted = step->changes_stack = step->is_context_start = false;
	step->gap = step->doubtful = false;
	step->signal = (struct cw_stack_signal){ 0 };
}

/* `caller` arrives with nothing known. */
typedef enum cw_outcome cw_step_fn(struct cw_unwinder *unwinder, const struct cw_step *frame,
				   struct cw_step *caller);

/*
 * Fills a zeroed rule for a pc without mode bits; for a return address it is given the pc less
 * one. The walker caches the answer.
 */
typedef bool cw_table_fn(struct cw_unwinder *unwinder, struct cw_module *module, uint64_t address,
			 struct cw_rule *rule);

enum cw_outcome cw_rule_apply(struct cw_unwinder *unwinder, const struct cw_rule *rule,
			      const struct cw_step *frame, struct cw_step *caller);

/* A saved return address as a pc: authentication and privilege bits go, mode bits stay. */
uint64_t cw_return_pc(const struct cw_unwinder *unwinder, uint64_t saved);
/* A pc as a report shows it. */
uint64_t cw_plain_pc(const struct cw_unwinder *unwinder, uint64_t pc);

/* The methods, best first. */
cw_step_fn cw_step_signal;
cw_step_fn cw_step_go;
cw_table_fn cw_cfi_rule;
cw_table_fn cw_ehabi_rule;
cw_table_fn cw_breakpad_rule;
cw_step_fn cw_step_code;
cw_step_fn cw_step_link;
cw_step_fn cw_step_frame_pointer;
cw_step_fn cw_step_back_chain;
cw_step_fn cw_step_window;
cw_step_fn cw_step_scan;
