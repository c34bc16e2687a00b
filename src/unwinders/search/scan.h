/*
 * The validated scan. A word on the stack is the return address only if the call before it leads
 * to the frame's pc, and the code on the way there puts the return address in that very slot.
 */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_scan;
