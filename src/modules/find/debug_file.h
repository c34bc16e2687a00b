/* Finds the files with a module's debug information. */
#pragma once

#include "modules/private.h"

/* Takes a module's bias and segments from a debug file on disk, for want of anything better. */
void cw_learn_from_debug_file(struct cw_space *space, struct cw_module *module);
