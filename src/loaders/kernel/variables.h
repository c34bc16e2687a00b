/* Finds the kernel's types and variables, even where kallsyms lists only its functions. */
#pragma once

#include "loaders/kernel/reader.h"

/* Fills the reader's `btf` and, if they will be needed, its `exports`. False if there is no BTF. */
bool cw_read_kernel_types(struct cw_kernel_reader *reader);
/* From kallsyms, or else from the export table; 0 if neither has it. */
uint64_t cw_kernel_variable(const struct cw_kernel_reader *reader, const char *name);
