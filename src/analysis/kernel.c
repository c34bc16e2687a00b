#include "analysis/kernel.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	SHOWN_LINES = 80,
	MICROSECONDS = 1000 * 1000,
};

static const char *end_of_log(const struct cw_kernel *kernel, struct cw_arena *arena)
{
	CW_SCOPED_ARENA(scratch);
	const char *text = "";
	size_t count = kernel->log.count;

	for (size_t i = count - CW_MIN(count, SHOWN_LINES); text && i < count; i++) {
		uint64_t time = kernel->log.items[i].nanoseconds / 1000;
		text = cw_arena_printf(&scratch, "%s[%5" PRIu64 ".%06" PRIu64 "] %s\n", text,
				       time / MICROSECONDS, time % MICROSECONDS,
				       kernel->log.items[i].shown);
	}
	return count ? cw_arena_strdup(arena, text) : NULL;
}

void cw_describe_kernel(const struct cw_kernel *kernel, struct cw_report *report)
{
	report->process.name = "kernel";
	report->kernel.release = cw_arena_strdup(&report->arena, kernel->release);
	report->kernel.taint = cw_arena_strdup(&report->arena, kernel->taint);
	report->kernel.log = end_of_log(kernel, &report->arena);
	if (kernel->has_crashed && !kernel->knows_crashed_cpu)
		report->crash = (struct cw_crash){
			.kind = CW_CRASH_KERNEL_PANIC,
			.summary = "a panic, on a CPU that the dump does not show"
		};
}
