/* Finds a module's .sym file: in a store as NAME/ID/NAME.sym, or loose in a directory. */
#pragma once

#include "modules/space.h"

/* NULL if there is none. The file's own header proves that it is the module's. */
struct cw_file_view *cw_breakpad_find(struct cw_space *space, const struct cw_module *module);
