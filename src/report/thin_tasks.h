/* Keeps a report of very many tasks small enough to be saved and read back. */
#pragma once

#include "report/report.h"

enum {
	/* A frame takes some 200 bytes as JSON, and 3 KiB while that is read. */
	CW_BUNDLED_TASK_FRAMES = 1 << 20,
	CW_STORED_TASK_FRAMES = 1 << 18, /* the services read reports under limits on memory */
};

/* The same for backtraces with the same pcs. */
uint64_t cw_hash_pcs(const struct cw_backtrace *backtrace);
/* Beyond `max_frames` in all, a task stays only if it has a stack of its own. It adds a warning. */
void cw_thin_tasks(struct cw_report *report, size_t max_frames);
