#include "report/report.h"

#include "base/memory.h"
#include "base/text_scan.h"

struct cw_report *cw_report_create(void)
{
	return cw_alloc(1, sizeof(struct cw_report));
}

void cw_report_destroy(struct cw_report *report)
{
	if (!report)
		return;
	cw_vector_deinit(&report->private_texts);
	cw_warnings_deinit(&report->warnings);
	cw_arena_deinit(&report->arena);
	free(report);
}

struct cw_report_thread *cw_report_crashed_thread(const struct cw_report *report)
{
	return report->threads.count && report->threads.items[0].crashed ? report->threads.items
									 : NULL;
}

struct cw_backtrace *cw_crashed_backtrace(const struct cw_report *report)
{
	return cw_report_crashed_thread(report) ? &report->threads.items[0].frames : NULL;
}

bool cw_may_hang(const struct cw_crash *crash)
{
	return !cw_has_crashed(crash) || crash->kind == CW_CRASH_ABORT ||
	       cw_crash_kind_has(crash->kind, CW_IS_BARE_SIGNAL);
}

bool cw_is_hung(const struct cw_report *report)
{
	return report->hang.kind && cw_may_hang(&report->crash);
}

bool cw_hang_blames(const struct cw_hang *hang, const struct cw_report_thread *thread)
{
	CW_EACH (tid, hang->cycle)
		if (*tid == thread->tid)
			return true;
	return hang->kind && !hang->cycle.count && thread->waits.is_abandoned;
}

struct cw_report_thread *cw_report_culprit(const struct cw_report *report)
{
	if (cw_is_hung(report))
		CW_EACH (thread, report->threads)
			if (cw_hang_blames(&report->hang, thread))
				return thread;
	return cw_report_crashed_thread(report);
}

const char *cw_motion_name(enum cw_motion motion)
{
	static const char *const names[CW_MOTIONS] = { NULL, "still", "waking", "spinning",
						       "moving" };

	return names[motion];
}

struct cw_backtrace *cw_culprit_backtrace(const struct cw_report *report)
{
	struct cw_report_thread *thread = cw_report_culprit(report);

	return thread ? &thread->frames : NULL;
}

struct cw_backtrace *cw_report_backtrace(const struct cw_report *report, size_t index)
{
	if (index < report->threads.count)
		return &report->threads.items[index].frames;
	index -= report->threads.count;
	return index < report->tasks.count ? &report->tasks.items[index].frames : NULL;
}

struct cw_frame_details *cw_frame_details(struct cw_report *report, struct cw_frame *frame)
{
	if (!frame->details)
		frame->details = CW_NEW(&report->arena, struct cw_frame_details, 1);
	return frame->details;
}

const char *cw_printed_text(const struct cw_printed_value *printed, struct cw_arena *arena)
{
	return printed->value
		       ?: cw_arena_printf(arena, "<error: %s>", printed->error ?: "no value");
}

const char *cw_private_kind_name(enum cw_private_kind kind)
{
	static const char *const names[CW_PRIVATE_KINDS] = { "secret", "memory", "user", "home",
							     "host" };

	return names[kind];
}

void cw_report_add_private(struct cw_report *report, enum cw_private_kind kind,
			   struct cw_bytes text)
{
	enum {
		RECENT = 256 /* a repeat does no harm, so a long list is not searched */
	};
	size_t count = report->private_texts.count;

	for (size_t i = count - CW_MIN(count, RECENT); i < count; i++)
		if (report->private_texts.items[i].kind == kind &&
		    cw_bytes_are(text, report->private_texts.items[i].text))
			return;

	struct cw_private_text entry = {
		kind, cw_arena_strndup(&report->arena, (const char *)text.data, text.size)
	};
	if (entry.text)
		(void)cw_vector_push(&report->private_texts, entry);
}

const struct cw_report_module *cw_report_program(const struct cw_report *report)
{
	CW_EACH (module, report->modules)
		if (module->path && report->process.exe &&
		    strcmp(module->path, report->process.exe) == 0)
			return module;
	return NULL;
}
