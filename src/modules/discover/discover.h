/* Makes the list of modules from whatever the dump tells of them. */
#pragma once

#include "modules/space.h"

void cw_discover_modules(struct cw_space *space);
