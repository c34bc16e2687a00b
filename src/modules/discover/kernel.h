/* The modules of a kernel's dump, whose code and symbols are all in the dump. */
#pragma once

#include "modules/space.h"

void cw_add_kernel_modules(struct cw_space *space);
