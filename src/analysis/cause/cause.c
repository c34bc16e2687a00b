/* Why the process died: each sort of evidence is asked in turn, the most telling first. */
#include "analysis/passes.h"
#include "base/text.h"
#include "runtimes/evidence.h"

#include <inttypes.h>

static bool explain_external(struct cw_scene *scene)
{
	const struct cw_siginfo *signal = &scene->signal;

	if (!signal->has_sender || !scene->dump->pid || cw_is_self_sent(scene))
		return false;
	if (!signal->sender_pid)
		return cw_conclude(
			scene, "external-signal",
			"killed by a process outside its pid namespace, of user %" PRIu32,
			signal->sender_uid);
	return cw_conclude(scene, "external-signal",
			   "killed by process %" PRIu32 " of user %" PRIu32, signal->sender_pid,
			   signal->sender_uid);
}

/* A runtime ends the process with an abort or, failing that, with a trap or a deliberate fault. */
static bool explain_last_words(struct cw_scene *scene)
{
	return cw_explain_sanitizer(scene) || cw_explain_rust(scene) || cw_explain_cxx(scene) ||
	       cw_explain_libc(scene);
}

/* Where the processor has no division, libgcc's stand-ins raise the signal. */
static bool explain_division_helper(struct cw_scene *scene)
{
	return scene->signal.signal == CW_SIGFPE &&
	       cw_scene_find(scene, "__aeabi_[il]div0 __div0 $$div* $$rem*", NULL) &&
	       cw_conclude(scene, "division-by-zero", "integer division by zero");
}

static bool explain_limit(struct cw_scene *scene)
{
	if (scene->signal.signal == CW_SIGXCPU && !scene->signal.has_sender)
		return cw_conclude(scene, "resource-limit", "the limit on CPU time was reached");
	/* The kernel sends this one in the process's own name. */
	if (scene->signal.signal == CW_SIGXFSZ && !cw_scene_find(scene, "raise gsignal kill", NULL))
		return cw_conclude(scene, "resource-limit", "the limit on file size was reached");
	return false;
}

static bool explain_signal(struct cw_scene *scene)
{
	const struct cw_siginfo *signal = &scene->signal;
	bool from_kernel = signal->has_code && signal->code > 0;

	if (signal->signal == CW_SIGABRT && cw_scene_find(scene, "abort", NULL))
		return cw_conclude(scene, "abort", "the program called abort()");
	if (cw_same_text(cw_signal_code_name(cw_dump_signals(scene->dump), signal), "SI_TIMER"))
		return cw_conclude(scene, "raised-signal",
				   "one of the program's timers sent the signal");
	if (cw_is_self_sent(scene) && cw_is_bystander(scene))
		return cw_conclude(scene, "raised-signal",
				   "the signal was sent from elsewhere in the program, such as "
				   "another thread");
	if (signal->signal == CW_SIGABRT && cw_is_self_sent(scene))
		return cw_conclude(scene, "abort", "the program aborted itself");
	if (signal->signal == CW_SIGABRT && !signal->has_sender)
		return cw_conclude(scene, "abort", "the program was aborted");
	if (cw_is_self_sent(scene))
		return cw_conclude(scene, "raised-signal", "the program sent itself the signal");
	if (signal->has_system_call)
		return cw_conclude(scene, "bad-system-call",
				   "system call %" PRId32 " was forbidden by a seccomp filter",
				   signal->system_call);
	if (signal->signal == CW_SIGSYS && from_kernel)
		return cw_conclude(scene, "bad-system-call", "a system call was forbidden%s",
				   signal->code == 1 ? " by a seccomp filter" : "");
	if (signal->signal == CW_SIGQUIT && from_kernel)
		return cw_conclude(scene, "external-signal", "quit from the terminal");
	return cw_conclude(scene, "signal",
			   "a signal arrived, from a source that the dump does not show");
}

static void explain(struct cw_scene *scene)
{
	if (explain_external(scene) || explain_limit(scene) || explain_division_helper(scene))
		return;
	if (cw_scene_frame(scene, 0) && (cw_explain_go(scene) || explain_last_words(scene)))
		return;
	if (!cw_explain_fault(scene))
		explain_signal(scene);
}

/* The report's signal is the last one, so the summary must tell of the first. */
static void mention_handler(struct cw_scene *scene, const struct cw_scene *death)
{
	const char *first = cw_signal_name(scene->signal.signal);
	struct cw_crash *crash = scene->crash;

	if (!crash->summary)
		return;
	if (cw_is_fault(&death->signal) && death->signal.has_code)
		cw_conclude(scene, crash->kind, "%s; its %s handler then crashed too",
			    crash->summary, first);
	else if (scene->origin && death->signal.has_sender && death->signal.sender_pid &&
		 death->dump->pid && !cw_is_self_sent(death))
		cw_conclude(scene, crash->kind,
			    "%s; its %s handler had not returned when process %" PRIu32
			    " killed the program",
			    crash->summary, first, death->signal.sender_pid);
	else if (scene->origin && !cw_is_fault(&death->signal) && cw_is_bystander(death))
		cw_conclude(scene, crash->kind,
			    "%s; its %s handler had not returned when the process was ended",
			    crash->summary, first);
	else if (death->signal.signal != scene->signal.signal)
		cw_conclude(scene, crash->kind, "%s; its %s handler then ended the process",
			    crash->summary, first);
	else if (scene->signal.signal != CW_SIGABRT)
		cw_conclude(scene, crash->kind, "%s; its handler raised the signal again",
			    crash->summary);
}

/* What the handler said as it died, such as a sanitizer's verdict on the fault. */
static void take_handlers_words(struct cw_scene *scene, struct cw_scene death)
{
	struct cw_crash said = { 0 };

	death.crash = &said;
	if (!scene->crash->message && scene->origin && explain_last_words(&death))
		scene->crash->message = said.message;
}

void cw_find_cause(struct cw_analysis *analysis, const struct cw_traced_thread *crashed)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_report *report = analysis->report;
	const struct cw_scene death = cw_scene_of(analysis, crashed, &scratch);
	struct cw_scene scene = death;

	cw_find_origin(&scene);
	report->crash.origin_frame = cw_scene_listed(&scene, scene.origin);
	if (scene.was_handled) {
		report->crash.has_address = scene.signal.has_address;
		report->crash.address = scene.signal.address;
	}
	explain(&scene);
	if (scene.was_handled) {
		mention_handler(&scene, &death);
		take_handlers_words(&scene, death);
	}
	report->arena.failed |= scratch.failed;
}
