/* Steps through a kernel's stacks, and from one to the next across exceptions. */
#pragma once

#include "unwinders/method.h"

extern const struct cw_unwind_method cw_linux_unwind_method;
