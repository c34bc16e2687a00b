/* Goroutines as tasks, as Go's own dump has them. */
#pragma once

#include "runtimes/task.h"

void cw_go_tasks(struct cw_task_search *search);
