/* What each CPU was running. */
#pragma once

#include "loaders/kernel/tasks.h"

/*
 * Fills the dump's threads, the crashed one first, and adds their tasks' addresses to `running`.
 * `layout` is NULL if tasks cannot be read.
 */
void cw_read_kernel_cpus(struct cw_kernel_reader *reader, const struct cw_task_layout *layout,
			 struct cw_map *running);
