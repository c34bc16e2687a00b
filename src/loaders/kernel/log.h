/* The kernel's log, in the lockless ring of Linux 5.10 and later. */
#pragma once

#include "loaders/kernel/reader.h"

/* Fills the kernel's `log`; false if no line can be read. */
bool cw_read_kernel_log(struct cw_kernel_reader *reader);
/* The last line with which an oops or a panic names its CPU and task, from "CPU: " on; or NULL. */
const char *cw_last_task_line(const struct cw_kernel *kernel);
