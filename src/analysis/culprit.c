/*
 * A handler that raises its signal again with kill() sends it to the whole process, and the kernel
 * prefers the main thread. The dump then blames a thread that had no part in the crash.
 */
#include "analysis/listing.h"
#include "analysis/passes.h"
#include "analysis/scene.h"

#include <string.h>

/* Other threads may be in the handlers of other signals, so a signal frame alone proves nothing. */
static bool shows_original_signal(struct cw_scene *scene)
{
	enum cw_signal last = scene->signal.signal;

	cw_find_origin(scene);
	if (!scene->was_handled || scene->signal.signal != last)
		return false;
	if (last == CW_SIGABRT)
		return cw_scene_find(scene, "abort", NULL);
	return cw_is_fault(&scene->signal) &&
	       (scene->signal.has_code || cw_inevitable_signal(scene, scene->origin, NULL));
}

static bool is_culprit(struct cw_lister *lister, const struct cw_thread *thread)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_analysis *analysis = lister->analysis;
	struct cw_report_thread listed = { 0 };
	struct cw_traced_thread traced = { .thread = thread, .listed = &listed };
	struct cw_scene scene = cw_scene_of(analysis, &traced, &scratch);
	bool was_walked = cw_walk(analysis->unwinder, &thread->regs, &traced.stack);

	if (was_walked && traced.stack.signals.count)
		cw_list_frames(lister, &traced, (struct cw_listing_style){ 0 });
	bool found = was_walked && shows_original_signal(&scene);
	cw_stack_deinit(&traced.stack);
	analysis->report->arena.failed |= !was_walked || scratch.failed;
	return found;
}

bool cw_put_culprit_first(struct cw_analysis *analysis)
{
	struct cw_dump *dump = analysis->dump;
	struct cw_thread *threads = dump->threads.items;
	struct cw_lister lister = { .analysis = analysis };
	size_t at = 0;

	/* Code 0 is kill()'s; raise() has another. */
	if (!dump->signal.has_sender || dump->signal.code || dump->signal.sender_pid != dump->pid ||
	    dump->threads.count < 2)
		return false;
	while (at < dump->threads.count && !is_culprit(&lister, &threads[at]))
		at++;
	cw_lister_deinit(&lister);
	if (!at || at == dump->threads.count || analysis->report->arena.failed)
		return false;

	struct cw_thread culprit = threads[at];
	memmove(threads + 1, threads, at * sizeof(*threads));
	threads[0] = culprit;
	return true;
}
