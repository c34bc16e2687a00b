/* Finds a module's .sym file: in a store as NAME/ID/NAME.sym, or loose in a folder. */
#pragma once

#include "modules/space.h"

/* An open descriptor, or -1. The file's own header proves that it is the module's. */
int cw_breakpad_find(struct cw_space *space, const struct cw_module *module);
