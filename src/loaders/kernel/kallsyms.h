/* kallsyms, the kernel's compressed table of its own symbols. */
#pragma once

#include "loaders/kernel/reader.h"

/* Fills the kernel's `symbols` and `names`; false if the table is absent or damaged. */
bool cw_read_kallsyms(struct cw_kernel_reader *reader);
