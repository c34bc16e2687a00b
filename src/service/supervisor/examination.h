/* Analyses a process that is held, in the background. */
#pragma once

#include "analysis/trace.h"
#include "base/file.h"
#include "service/supervisor/supervisor.h"
#include "service/supervisor/task.h"

struct cw_child_examination {
	char name[CW_TASK_NAME_SIZE];
	struct cw_new_file dump;  /* for --keep; it gets a name once it is known to be wanted */
	struct cw_error not_kept; /* why it cannot be kept */
	FILE *result;             /* the worker's; NULL if none was started */

	/* Once it is collected. */
	bool is_ordinary_exit;
	struct cw_report *report; /* NULL if the analysis failed */
	struct cw_error error;
};

/* Fills a zeroed examination, and returns its worker or 0. `keep_directory` may be NULL. */
pid_t cw_examination_start(struct cw_child_examination *examination,
			   const struct cw_occasion *occasion,
			   const struct cw_trace_options *options, const char *keep_directory);
/* Once the worker has ended. */
void cw_examination_collect(struct cw_child_examination *examination);
void cw_examination_deinit(struct cw_child_examination *examination);
