/*
 * A dump names the thread that got the last signal, which may have had no part in the crash. A
 * handler can pass its signal on with kill(), which prefers the main thread, or wait for a logging
 * thread to raise it again; and one that hangs is ended by a watchdog.
 */
#include "analysis/cause/blame.h"

#include "analysis/cause/cause.h"
#include "analysis/cause/original_signal.h"
#include "analysis/cause/waiting.h"
#include "runtimes/faulting_insn.h"
#include "runtimes/runtime.h"

/* The signal that a thread was dealing with. */
struct origin {
	struct cw_siginfo signal;
	bool is_cause; /* it is proved, and the process did not merely send it to itself */
	bool was_handled;
	bool is_stuck; /* it is to blame whatever signal ended the process */
};

/* Code 0 is kill()'s; raise() has another. */
static bool is_own_kill(const struct cw_dump *dump, const struct cw_siginfo *signal)
{
	return signal->has_sender && !signal->code && signal->sender_pid == dump->pid;
}

static bool is_abort(const struct cw_evidence *evidence)
{
	return evidence->signal.signal == CW_SIGABRT &&
	       cw_evidence_find_role(evidence, CW_ROLE_ABORT, NULL);
}

/* Other threads may be in the handlers of harmless signals, so a signal frame proves nothing. */
static bool is_cause(const struct cw_evidence *evidence)
{
	const struct cw_siginfo *signal = &evidence->signal;

	if (signal->has_sender && signal->sender_pid != evidence->dump->pid)
		return true;
	return is_abort(evidence) ||
	       (cw_is_fault(signal) &&
		(signal->has_code || cw_inevitable_signal(evidence, evidence->origin, NULL)));
}

/* `stack` is the thread's, and stays the caller's. */
static struct origin origin_in(struct cw_lister *lister, const struct cw_thread *thread,
			       const struct cw_stack *stack)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_report_thread listed = { 0 };
	struct cw_traced_thread traced = { .thread = thread, .stack = *stack, .listed = &listed };
	struct cw_evidence evidence = cw_evidence_of(lister->analysis, &traced, &scratch);
	struct origin origin = { 0 };

	if (stack->signals.count)
		cw_list_frames(lister, &traced, (struct cw_listing_style){ 0 });
	if (stack->signals.count || is_own_kill(evidence.dump, &evidence.signal))
		cw_find_original_signal(&evidence);
	origin.signal = evidence.signal;
	origin.was_handled = evidence.was_handled;
	origin.is_cause = evidence.was_handled && is_cause(&evidence);
	origin.is_stuck = origin.is_cause && evidence.origin &&
			  (is_abort(&evidence) || cw_is_stuck_on_fault(&evidence));
	return origin;
}

static struct origin origin_of(struct cw_lister *lister, size_t index)
{
	struct cw_analysis *analysis = lister->analysis;
	const struct cw_thread *thread = &analysis->dump->threads.items[index];
	struct cw_stack stack = { 0 };
	struct origin origin = { 0 };

	if (index < analysis->threads.count && analysis->threads.items[index].thread == thread)
		return origin_in(lister, thread, &analysis->threads.items[index].stack);
	if (cw_walk(analysis->unwinder, &thread->regs, false, &stack))
		origin = origin_in(lister, thread, &stack);
	cw_stack_deinit(&stack);
	return origin;
}

/* Whatever signal a runtime got, it may send another round, and the last thread aborts. */
static bool is_relayed(const struct cw_dump *dump, const struct origin *origin)
{
	CW_EACH_RUNTIME (runtime)
		if (runtime->relay_signal && origin->signal.signal == runtime->relay_signal)
			return is_own_kill(dump, &origin->signal);
	return false;
}

/* Its place among the dump's threads; 0 if there is no other culprit than the first. */
static size_t find_culprit(struct cw_lister *lister)
{
	const struct cw_dump *dump = lister->analysis->dump;
	struct origin first = origin_of(lister, 0);
	bool is_relay = is_relayed(dump, &first);
	bool may_be_passed_on =
		!first.is_cause && dump->signal.has_sender && dump->signal.sender_pid == dump->pid;
	size_t stuck = 0;

	if (first.is_cause && cw_is_fault(&first.signal))
		return 0;
	for (size_t i = 1; i < dump->threads.count; i++) {
		struct origin origin = origin_of(lister, i);

		if (origin.is_cause &&
		    (is_relay || (may_be_passed_on && origin.signal.signal == dump->signal.signal)))
			return i;
		/* Only the thread that began the round waits in the handler of another signal. */
		if (is_relay && origin.was_handled && !is_relayed(dump, &origin) && !stuck)
			stuck = i;
		/* Of two threads that abort, the one that got further was the first. */
		if (origin.is_stuck && !stuck && (cw_is_fault(&origin.signal) || !first.is_stuck))
			stuck = i;
	}
	return stuck;
}

/* A fault, a failed check or an exception of the first thread's own is a cause in itself. */
static bool lacks_cause(const struct cw_analysis *analysis)
{
	enum cw_crash_kind kind = analysis->report->crash.kind;

	return kind == CW_CRASH_ABORT || cw_crash_kind_has(kind, CW_IS_BARE_SIGNAL) ||
	       is_own_kill(analysis->dump, &analysis->dump->signal);
}

size_t cw_choose_thread_to_blame(struct cw_lister *lister)
{
	const struct cw_analysis *analysis = lister->analysis;

	return analysis->dump->threads.count > 1 && lacks_cause(analysis) ? find_culprit(lister)
									  : 0;
}
