/* A call to an address that is no code has done nothing yet but leave its return address. */
#pragma once

#include "unwinders/method.h"

cw_step_fn cw_step_link;
