/* Go's frames, from the sizes in its function table, and across its runtime's changes of stack. */
#pragma once

#include "unwinders/method.h"

extern const struct cw_unwind_method cw_go_unwind_method;
