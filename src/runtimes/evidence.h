/* The evidence that the search for a crash's cause works from, and the parts of that search. */
#pragma once

#include "analysis/trace.h"
#include "runtimes/runtime.h"

enum {
	/* Linux maps nothing below this by default, so such an address is an offset from null. */
	CW_NULL_ZONE = 0x10000,
	CW_MAX_SEARCH = 32 * 1024, /* bytes that one cw_evidence_search looks at */
};

struct cw_evidence {
	struct cw_space *space;
	struct cw_symbols *symbols;
	struct cw_code_context *code;
	struct cw_dump *dump;
	const struct cw_traced_thread *thread;
	struct cw_crash *crash;
	struct cw_arena *arena;   /* the report's */
	struct cw_arena *scratch; /* freed when the search ends */

	/* The signal to explain, and the physical frame that it interrupted. */
	struct cw_siginfo signal;
	size_t origin;
	bool was_handled; /* a handler ran for it, and then the process died */
};

/* The thread as the dump's own signal found it. */
struct cw_evidence cw_evidence_of(struct cw_analysis *analysis,
				  const struct cw_traced_thread *thread, struct cw_arena *scratch);

/* Sets the crash's kind and summary. Always true, for `return cw_conclude(...)`. */
__attribute__((format(printf, 3, 4))) bool
cw_conclude(struct cw_evidence *evidence, enum cw_crash_kind kind, const char *format, ...);
/* Sets the crash's message, less any final newline; NULL and "" set nothing. */
void cw_set_message(struct cw_evidence *evidence, const char *text);

/* The physical frame `depth` calls out from the origin; NULL if the walk did not get there. */
const struct cw_stack_frame *cw_evidence_frame(const struct cw_evidence *evidence, size_t depth);
/* The address that its stack pointer stands for. */
uint64_t cw_evidence_sp(const struct cw_evidence *evidence, const struct cw_stack_frame *frame);
/* Its pc with the mode bits, as a decoder needs it. */
uint64_t cw_evidence_pc(const struct cw_evidence *evidence, const struct cw_stack_frame *frame);
/* Whether a call made that frame, and the function that it called: 0 if through a pointer. */
bool cw_evidence_entry(const struct cw_evidence *evidence, size_t depth, uint64_t *ret);
/* The depth of the frame that an exception's unwinder knows by this value. */
bool cw_evidence_depth_of(const struct cw_evidence *evidence, uint64_t identity, size_t *ret);
/* The innermost listed frame of a physical one. */
size_t cw_evidence_listed(const struct cw_evidence *evidence, size_t physical);
/* The name of the physical function at that depth; NULL if it has none. */
const char *cw_evidence_function(const struct cw_evidence *evidence, size_t depth);
/*
 * The innermost frame near the origin whose function matches one of the `patterns`, which are
 * fnmatch's and are separated by spaces; NULL if there is none. `depth` may be NULL.
 */
const struct cw_site *cw_evidence_find(const struct cw_evidence *evidence, const char *patterns,
				       size_t *depth);
/* The same for the functions that have a role. */
const struct cw_site *cw_evidence_find_role(const struct cw_evidence *evidence, enum cw_role role,
					    size_t *depth);

/* The stack memory of `count` frames from that depth outward, as far as the walk went. */
struct cw_range cw_evidence_stack(const struct cw_evidence *evidence, size_t depth, size_t count);
/* The same from the origin, with some of the space that returned functions have left. */
struct cw_range cw_evidence_recent_stack(const struct cw_evidence *evidence, size_t count);

/* A pointer-sized word, `index` words from `address`; 0 if it is unknown. */
uint64_t cw_evidence_word(const struct cw_evidence *evidence, uint64_t address, int index);
/* A copy of `size` bytes of text, cut at a message's limit; NULL if they are unknown. */
const char *cw_evidence_text(const struct cw_evidence *evidence, uint64_t address, uint64_t size);
/* The same for a C string. */
const char *cw_evidence_string(const struct cw_evidence *evidence, uint64_t address);
/* Whether the address is in writable memory, or may be. It reads nothing. */
bool cw_evidence_is_data(const struct cw_evidence *evidence, uint64_t address);

/* Judges the word `value`, which lies at `slot`, or in a register if that is 0. */
typedef bool cw_word_test_fn(struct cw_evidence *evidence, uint64_t slot, uint64_t value,
			     void *context);
/*
 * Offers each word of a bounded part of `range`, then the origin's registers, until one is
 * accepted. The search is not recorded as needed memory, but the accepted word is judged again, and
 * that is.
 */
bool cw_evidence_search(struct cw_evidence *evidence, struct cw_range range, cw_word_test_fn *judge,
			void *context);

/* The same for up to `budget` bytes of the mappings that may be heaps, their starts first. */
bool cw_evidence_search_heaps(struct cw_evidence *evidence, uint64_t budget, cw_word_test_fn *judge,
			      void *context);

/* Moves the evidence to the signal that began it all, where a handler hid that. */
void cw_find_original_signal(struct cw_evidence *evidence);
/* Whether the kernel raised the signal for an instruction, or may have. */
bool cw_is_fault(const struct cw_siginfo *signal);
/* Whether the process sent the signal to itself. */
bool cw_is_self_sent(const struct cw_evidence *evidence);
/* Whether the thread was waiting or computing, and so did not send the signal that it got. */
bool cw_is_bystander(const struct cw_evidence *evidence);
/*
 * For a evidence at a handled signal: whether that is a fault which no runtime causes on purpose,
 * and its handler was blocked or in a loop.
 */
bool cw_is_stuck_on_fault(const struct cw_evidence *handled);

/* Each of these returns false, and concludes nothing, if the crash is not of its sort. */
bool cw_explain_fault(struct cw_evidence *evidence);
bool cw_explain_overflow(struct cw_evidence *evidence, uint64_t address, bool by_stack_register);
/* For a call through a null pointer that was loaded from `slot`, which may be 0. */
bool cw_explain_empty_slot(struct cw_evidence *evidence, uint64_t slot);

/* The signal that the instruction at a frame's pc must raise with its registers, if any. */
enum cw_signal cw_inevitable_signal(const struct cw_evidence *evidence, size_t physical,
				    const uint64_t *reported_address);
/* Whether the frame is at a system call or just back from one, where most sent signals arrive. */
bool cw_is_in_system_call(const struct cw_evidence *evidence, size_t physical);
/* Whether its instruction is known to use the address, and whether it is known not to. */
bool cw_touches(const struct cw_evidence *evidence, size_t physical, uint64_t address);
bool cw_cannot_touch(const struct cw_evidence *evidence, size_t physical, uint64_t address);
/* The text of an assertion, from the constants that the frame at that depth passed. */
const char *cw_assertion_at_call(struct cw_evidence *evidence, size_t depth);
