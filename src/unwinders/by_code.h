/* The method that applies derived rules. The less sure a rule is, the more the stack must prove. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_code;
