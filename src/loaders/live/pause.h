/* Holds every thread of a process still for a moment. */
#pragma once

#include "base/error.h"
#include "loaders/live/proc_files.h"

/* Runs on the tracing thread. `tids` are the living threads: some may have failed to stop. */
typedef bool cw_while_paused(void *context, const cw_tids *tids, struct cw_error *error);

/*
 * Stops the process whose directory in /proc is `process`, calls `visit`, and lets it go on as it
 * was. It does go on as it was even if this process is killed meanwhile.
 */
bool cw_pause_process(int process, cw_while_paused *visit, void *context, struct cw_error *error);
