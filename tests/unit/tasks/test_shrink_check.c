#include "unit.h"

#include "tasks/shrink/shrink.h"

#include <string.h>

struct one_thread {
	struct cw_site sites[2];
	struct cw_frame frames[2];
	struct cw_report_thread thread;
	struct cw_report report;
};

static void fill(struct one_thread *fake)
{
	*fake = (struct one_thread){
		.sites = { { .pc = 0x10, .function = "leaf" }, { .pc = 0x20, .function = "main" } },
		.frames = { { &fake->sites[0], 0x100 }, { &fake->sites[1], 0x140 } },
		.thread = { .tid = 7, .frames = { fake->frames, 2 } },
		.report = { .crash = { .signal = 6, .message = "last words" },
			    .threads = { &fake->thread, 1 } },
	};
}

/* Also undoes the change. */
static bool is_refused(struct one_thread *changed, const char *words)
{
	struct one_thread whole;
	struct cw_error error;

	fill(&whole);

	bool same = cw_check_same_traces(&whole.report, &changed->report, &error);
	fill(changed);
	return !same && strstr(error.message, words);
}

TEST(each_difference_is_named)
{
	struct one_thread shrunk;

	fill(&shrunk);
	CU_ASSERT(!is_refused(&shrunk, ""));
	shrunk.thread.frames.count = 1;
	CU_ASSERT(is_refused(&shrunk, "frame 1 of thread 7"));
	shrunk.sites[0].function = NULL;
	CU_ASSERT(is_refused(&shrunk, "frame 0 of thread 7"));
	shrunk.report.threads.count = 0;
	CU_ASSERT(is_refused(&shrunk, "0 threads instead of 1"));
	shrunk.report.crash.message = NULL;
	CU_ASSERT(is_refused(&shrunk, "another cause"));
}
