/* Finds the file with a module's code. */
#pragma once

#include "modules/module.h"

/* That file, or an image rebuilt from the dump; NULL if neither is there. */
struct cw_elf_file *cw_module_file(struct cw_space *space, struct cw_module *module);
/* Looks on disk if need be, but never on the network. */
enum cw_module_status cw_module_status(struct cw_space *space, struct cw_module *module);
