/* The back chain: each frame holds its caller's sp, and its return address lies beyond that. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_back_chain;
