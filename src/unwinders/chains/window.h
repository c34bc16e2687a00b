/*
 * Register windows. Whatever makes a call has a window of its own, whose ins hold its caller's sp
 * and its return address. A leaf may have none; then its caller is lost to this method.
 */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_window;
