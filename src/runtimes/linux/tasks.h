/* The kernel's tasks that are on no CPU. */
#pragma once

#include "runtimes/task.h"

void cw_list_linux_tasks(struct cw_task_search *search);
