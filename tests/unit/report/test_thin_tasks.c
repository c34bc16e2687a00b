#include "report/thin_tasks.h"
#include "unit.h"

TEST(thinning_keeps_a_task_of_each_stack)
{
	static const struct cw_site common = { .pc = 0x10 }, rare = { .pc = 0x20 };
	struct cw_frame frames[] = { { &common }, { &rare } };
	struct cw_report_task tasks[6];
	struct cw_report report = { .tasks = { tasks, CW_COUNT(tasks) } };

	for (size_t i = 0; i < CW_COUNT(tasks); i++)
		tasks[i] = (struct cw_report_task){ "task", i, .frames = { &frames[i >= 4], 1 } };
	cw_thin_tasks(&report, 2);
	CU_ASSERT(report.tasks.count == 3 && tasks[1].id == 1 && tasks[2].id == 4);
	CU_ASSERT(report.warnings.list.count == 1);
	cw_warnings_deinit(&report.warnings);
}
