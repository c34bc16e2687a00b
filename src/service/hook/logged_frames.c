#include "service/hook/logged_frames.h"

#include "base/text.h"
#include "modules/space.h"
#include "report/site_pool.h"

static const struct cw_report_module *module_at(const struct cw_report *report, uint64_t pc)
{
	CW_EACH (module, report->modules)
		if (cw_range_has(module->range, pc))
			return module;
	return NULL;
}

bool cw_is_lacking(const struct cw_report_module *module)
{
	return cw_same_text(module->status, cw_module_status_name(CW_MODULE_MISSING)) ||
	       cw_same_text(module->status, cw_module_status_name(CW_MODULE_MISMATCH));
}

static bool lacks_files(const struct cw_report *report, const struct cw_report_thread *thread)
{
	CW_EACH (frame, thread->frames) {
		const struct cw_report_module *module =
			frame->site->function ? NULL : module_at(report, frame->site->pc);
		if (module && cw_is_lacking(module))
			return true;
	}
	return false;
}

bool cw_lacks_files(const struct cw_report *report)
{
	CW_EACH (thread, report->threads)
		if (lacks_files(report, thread))
			return true;
	return false;
}

size_t cw_count_names_in_lacking(const struct cw_backtrace *backtrace,
				 const struct cw_report *report)
{
	size_t count = 0;

	CW_EACH (frame, *backtrace) {
		const struct cw_report_module *module =
			frame->site->function ? module_at(report, frame->site->pc) : NULL;
		count += module && cw_is_lacking(module);
	}
	return count;
}

static bool is_better(const struct cw_report *report, const struct cw_report_thread *logged,
		      const struct cw_report_thread *walked)
{
	return logged->tid == walked->tid &&
	       cw_count_names_in_lacking(&logged->frames, report) >
		       cw_count_names_in_lacking(&walked->frames, report) &&
	       logged->frames.items[0].site->pc == walked->frames.items[0].site->pc;
}

/* The modules stay those of the core: systemd names them by their sonames. */
static void adopt(struct cw_report *report, struct cw_report_thread *thread,
		  const struct cw_report_thread *logged)
{
	struct cw_site_pool sites = { .arena = &report->arena };
	struct cw_frame *frames = cw_arena_copy(&report->arena, logged->frames.items,
						logged->frames.count, sizeof(*frames));

	for (size_t i = 0; frames && i < logged->frames.count; i++) {
		struct cw_site site = *frames[i].site;
		const struct cw_report_module *module = module_at(report, site.pc);

		site.module = module ? module->name : NULL;
		site.offset = module ? site.pc - module->range.start : 0;
		frames[i].site = cw_site_pool_add(&sites, &site);
	}
	cw_site_pool_deinit(&sites);
	if (!frames || cw_out_of_memory())
		return;
	thread->frames = logged->frames;
	thread->frames.items = frames;
	if (thread->crashed)
		report->crash.origin_frame = 0;
}

bool cw_adopt_logged_frames(struct cw_report *report, const struct cw_report *logged)
{
	bool changed = false;

	CW_EACH (thread, report->threads) {
		if (!lacks_files(report, thread))
			continue;
		CW_EACH (other, logged->threads) {
			if (!is_better(report, other, thread))
				continue;
			adopt(report, thread, other);
			changed = true;
		}
	}
	if (changed)
		cw_warn(&report->warnings,
			"files are missing, so frames are taken from systemd-coredump's own trace");
	return changed;
}
