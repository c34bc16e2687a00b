/* ORC, the unwind tables of x86-64 kernels. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_orc;
