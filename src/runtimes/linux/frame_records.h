/* The chain of frame records of arm64 kernels, into which each exception links its registers. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_kernel_record;
