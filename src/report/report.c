#include "report/report.h"

struct cw_report *cw_report_create(void)
{
	return calloc(1, sizeof(struct cw_report));
}

void cw_report_destroy(struct cw_report *report)
{
	if (!report)
		return;
	cw_warnings_deinit(&report->warnings);
	cw_arena_deinit(&report->arena);
	free(report);
}

struct cw_report_thread *cw_report_crashed_thread(const struct cw_report *report)
{
	return report->threads.count && report->threads.items[0].crashed ? report->threads.items
									 : NULL;
}

struct cw_frame_details *cw_frame_details(struct cw_report *report, struct cw_frame *frame)
{
	if (!frame->details)
		frame->details = CW_NEW(&report->arena, struct cw_frame_details, 1);
	return frame->details;
}
