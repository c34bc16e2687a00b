/* The kernel's image and its loaded modules. */
#pragma once

#include "loaders/kernel/reader.h"

/* Fills the kernel's `modules`, and makes their code the dump's mappings. */
void cw_read_kernel_modules(struct cw_kernel_reader *reader);
