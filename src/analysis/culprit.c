/*
 * A handler that passes its signal on with kill() sends it to the whole process, and the kernel
 * prefers the main thread. The dump then blames a thread that had no part in the crash.
 */
#include "analysis/listing.h"
#include "analysis/passes.h"
#include "analysis/scene.h"
#include "base/text.h"

/* The signal that a thread was dealing with. */
struct origin {
	struct cw_siginfo signal;
	bool is_cause; /* it is proved, and the process did not merely send it to itself */
};

/* Code 0 is kill()'s; raise() has another. */
static bool is_own_kill(const struct cw_dump *dump, const struct cw_siginfo *signal)
{
	return signal->has_sender && !signal->code && signal->sender_pid == dump->pid;
}

/* Other threads may be in the handlers of harmless signals, so a signal frame proves nothing. */
static bool is_cause(const struct cw_scene *scene)
{
	const struct cw_siginfo *signal = &scene->signal;

	if (signal->has_sender && signal->sender_pid != scene->dump->pid)
		return true;
	if (signal->signal == CW_SIGABRT)
		return cw_scene_find(scene, "abort", NULL);
	return cw_is_fault(signal) &&
	       (signal->has_code || cw_inevitable_signal(scene, scene->origin, NULL));
}

static struct origin origin_of(struct cw_lister *lister, const struct cw_thread *thread)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_analysis *analysis = lister->analysis;
	struct cw_report_thread listed = { 0 };
	struct cw_traced_thread traced = { .thread = thread, .listed = &listed };
	struct cw_scene scene = cw_scene_of(analysis, &traced, &scratch);
	bool was_walked = cw_walk(analysis->unwinder, &thread->regs, &traced.stack);

	if (was_walked && traced.stack.signals.count)
		cw_list_frames(lister, &traced, (struct cw_listing_style){ 0 });
	if (was_walked)
		cw_find_origin(&scene);

	struct origin origin = { scene.signal, scene.was_handled && is_cause(&scene) };
	cw_stack_deinit(&traced.stack);
	analysis->report->arena.failed |= !was_walked || scratch.failed;
	return origin;
}

/* Its place among the dump's threads; 0 if there is no other culprit than the first. */
static size_t find_culprit(struct cw_lister *lister)
{
	const struct cw_dump *dump = lister->analysis->dump;
	struct origin first = origin_of(lister, dump->threads.items);
	/* Whatever signal Go's runtime got, it sends SIGQUIT round, and the last thread aborts. */
	bool is_relay = first.signal.signal == CW_SIGQUIT && is_own_kill(dump, &first.signal);

	if (first.is_cause || (!is_relay && !is_own_kill(dump, &dump->signal)))
		return 0;
	for (size_t i = 1; i < dump->threads.count; i++) {
		struct origin origin = origin_of(lister, &dump->threads.items[i]);

		if (origin.is_cause && (is_relay || origin.signal.signal == dump->signal.signal))
			return i;
	}
	return 0;
}

bool cw_put_culprit_first(struct cw_analysis *analysis)
{
	struct cw_dump *dump = analysis->dump;
	struct cw_thread *threads = dump->threads.items;
	struct cw_lister lister = { .analysis = analysis };

	if (dump->threads.count < 2 ||
	    (!is_own_kill(dump, &dump->signal) &&
	     !cw_same_text(analysis->report->crash.kind, "raised-signal")))
		return false;

	size_t at = find_culprit(&lister);
	cw_lister_deinit(&lister);
	if (!at || analysis->report->arena.failed)
		return false;

	struct cw_thread culprit = threads[at];
	memmove(threads + 1, threads, at * sizeof(*threads));
	threads[0] = culprit;
	return true;
}
