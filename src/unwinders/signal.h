/* Steps through a signal frame, to the code that the signal interrupted. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_signal;
