/* Why the process died: each sort of evidence is asked in turn, the most telling first. */
#include "analysis/passes.h"
#include "base/text.h"
#include "runtimes/evidence.h"

#include <inttypes.h>

static bool explain_external(struct cw_evidence *evidence)
{
	const struct cw_siginfo *signal = &evidence->signal;

	if (!signal->has_sender || !evidence->dump->pid || cw_is_self_sent(evidence))
		return false;
	if (!signal->sender_pid)
		return cw_conclude(
			evidence, CW_CRASH_EXTERNAL_SIGNAL,
			"killed by a process outside its pid namespace, of user %" PRIu32,
			signal->sender_uid);
	return cw_conclude(evidence, CW_CRASH_EXTERNAL_SIGNAL,
			   "killed by process %" PRIu32 " of user %" PRIu32, signal->sender_pid,
			   signal->sender_uid);
}

/* A runtime ends the process with an abort or, failing that, with a trap or a deliberate fault. */
static bool explain_by_runtime(struct cw_evidence *evidence)
{
	CW_EACH_RUNTIME (runtime)
		if (runtime->explain && runtime->explain(evidence))
			return true;
	return false;
}

static bool explain_division_helper(struct cw_evidence *evidence)
{
	return evidence->signal.signal == CW_SIGFPE &&
	       cw_evidence_find_role(evidence, CW_ROLE_DIVIDE, NULL) &&
	       cw_conclude(evidence, CW_CRASH_DIVISION_BY_ZERO, "integer division by zero");
}

static bool explain_limit(struct cw_evidence *evidence)
{
	if (evidence->signal.signal == CW_SIGXCPU && !evidence->signal.has_sender)
		return cw_conclude(evidence, CW_CRASH_RESOURCE_LIMIT,
				   "the limit on CPU time was reached");
	/* The kernel sends this one in the process's own name. */
	if (evidence->signal.signal == CW_SIGXFSZ &&
	    !cw_evidence_find_role(evidence, CW_ROLE_SEND_SIGNAL, NULL))
		return cw_conclude(evidence, CW_CRASH_RESOURCE_LIMIT,
				   "the limit on file size was reached");
	return false;
}

static bool explain_signal(struct cw_evidence *evidence)
{
	const struct cw_siginfo *signal = &evidence->signal;
	bool from_kernel = signal->has_code && signal->code > 0;

	if (signal->signal == CW_SIGABRT && cw_evidence_find_role(evidence, CW_ROLE_ABORT, NULL))
		return cw_conclude(evidence, CW_CRASH_ABORT, "the program called abort()");
	if (cw_same_text(cw_signal_code_name(cw_dump_signals(evidence->dump), signal), "SI_TIMER"))
		return cw_conclude(evidence, CW_CRASH_RAISED_SIGNAL,
				   "one of the program's timers sent the signal");
	if (cw_is_self_sent(evidence) && cw_is_bystander(evidence))
		return cw_conclude(evidence, CW_CRASH_RAISED_SIGNAL,
				   "the signal was sent from elsewhere in the program, such as "
				   "another thread");
	if (signal->signal == CW_SIGABRT && cw_is_self_sent(evidence))
		return cw_conclude(evidence, CW_CRASH_ABORT, "the program aborted itself");
	if (signal->signal == CW_SIGABRT && !signal->has_sender)
		return cw_conclude(evidence, CW_CRASH_ABORT, "the program was aborted");
	if (cw_is_self_sent(evidence))
		return cw_conclude(evidence, CW_CRASH_RAISED_SIGNAL,
				   "the program sent itself the signal");
	if (signal->has_system_call)
		return cw_conclude(evidence, CW_CRASH_BAD_SYSTEM_CALL,
				   "system call %" PRId32 " was forbidden by a seccomp filter",
				   signal->system_call);
	if (signal->signal == CW_SIGSYS && from_kernel)
		return cw_conclude(evidence, CW_CRASH_BAD_SYSTEM_CALL,
				   "a system call was forbidden%s",
				   signal->code == 1 ? " by a seccomp filter" : "");
	if (signal->signal == CW_SIGQUIT && from_kernel)
		return cw_conclude(evidence, CW_CRASH_EXTERNAL_SIGNAL, "quit from the terminal");
	return cw_conclude(evidence, CW_CRASH_SIGNAL,
			   "a signal arrived, from a source that the dump does not show");
}

static void explain(struct cw_evidence *evidence)
{
	if (explain_external(evidence) || explain_limit(evidence) ||
	    explain_division_helper(evidence))
		return;
	if (cw_evidence_frame(evidence, 0) && explain_by_runtime(evidence))
		return;
	if (!cw_explain_fault(evidence))
		explain_signal(evidence);
}

/* The report's signal is the last one, so the summary must tell of the first. */
static void mention_handler(struct cw_evidence *evidence, const struct cw_evidence *death)
{
	const char *first = cw_signal_name(evidence->signal.signal);
	struct cw_crash *crash = evidence->crash;

	if (!crash->summary)
		return;
	if (cw_is_fault(&death->signal) && death->signal.has_code)
		cw_conclude(evidence, crash->kind, "%s; its %s handler then crashed too",
			    crash->summary, first);
	else if (evidence->origin && death->signal.has_sender && death->signal.sender_pid &&
		 death->dump->pid && !cw_is_self_sent(death))
		cw_conclude(evidence, crash->kind,
			    "%s; its %s handler had not returned when process %" PRIu32
			    " killed the program",
			    crash->summary, first, death->signal.sender_pid);
	else if (evidence->origin && !cw_is_fault(&death->signal) && cw_is_bystander(death))
		cw_conclude(evidence, crash->kind,
			    "%s; its %s handler had not returned when the process was ended",
			    crash->summary, first);
	else if (death->signal.signal != evidence->signal.signal)
		cw_conclude(evidence, crash->kind, "%s; its %s handler then ended the process",
			    crash->summary, first);
	else if (evidence->signal.signal != CW_SIGABRT)
		cw_conclude(evidence, crash->kind, "%s; its handler raised the signal again",
			    crash->summary);
}

/* What the handler said as it died, such as a sanitizer's verdict on the fault. */
static void take_handlers_words(struct cw_evidence *evidence, struct cw_evidence death)
{
	struct cw_crash said = { 0 };

	death.crash = &said;
	if (!evidence->crash->message && evidence->origin && explain_by_runtime(&death))
		evidence->crash->message = said.message;
}

void cw_find_cause(struct cw_analysis *analysis, const struct cw_traced_thread *crashed)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_report *report = analysis->report;
	const struct cw_evidence death = cw_evidence_of(analysis, crashed, &scratch);
	struct cw_evidence evidence = death;

	cw_find_original_signal(&evidence);
	report->crash.origin_frame = cw_evidence_listed(&evidence, evidence.origin);
	if (evidence.was_handled) {
		report->crash.has_address = evidence.signal.has_address;
		report->crash.address = evidence.signal.address;
	}
	explain(&evidence);
	if (evidence.was_handled) {
		mention_handler(&evidence, &death);
		take_handlers_words(&evidence, death);
	}
	report->arena.failed |= scratch.failed;
}
