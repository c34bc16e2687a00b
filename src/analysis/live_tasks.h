/* Loads a live process so that its tasks are of one moment with its threads. */
#pragma once

#include "modules/space.h"

#include <sys/types.h>

/*
 * As cw_load_process, and sets `search->process_root`. A process that turns out to have tasks is
 * stopped a second time, for as long as it takes to read them.
 */
bool cw_load_process_with_tasks(pid_t pid, struct cw_search_options *search, struct cw_dump **ret,
				struct cw_error *error);
