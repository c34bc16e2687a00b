#include "analysis/cause/exiting.h"

#include "base/map.h"
#include "base/vector.h"
#include "runtimes/roles.h"

/* Threads share most of their sites, so each is tested once. */
static bool is_exiting(const struct cw_report_thread *thread, struct cw_map *tested)
{
	CW_EACH (frame, thread->frames) {
		const struct cw_site *site = frame->site;

		if (site->language || frame->doubtful || cw_map_get(tested, (uintptr_t)site))
			continue;
		if (cw_has_role(cw_runtimes, site->function, CW_ROLE_EXIT))
			return true;
		cw_map_put(tested, (uintptr_t)site, site);
	}
	return false;
}

void cw_find_exiting_thread(struct cw_report *report)
{
	struct cw_map tested = { 0 };

	if (!cw_report_crashed_thread(report))
		return;
	for (size_t i = 1; i < report->threads.count && !report->crash.exiting_tid; i++)
		if (is_exiting(&report->threads.items[i], &tested))
			report->crash.exiting_tid = report->threads.items[i].tid;
	cw_map_deinit(&tested);
}
