/* The chain of frame records, where it can be shown to be this frame's, or nothing else is left. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_frame_pointer;
