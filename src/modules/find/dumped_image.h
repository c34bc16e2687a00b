/* Rebuilds a module's file from the dump: the vDSO, a memfd, a file that is gone. */
#pragma once

#include "modules/private.h"

/* Whether the dump holds the module's headers and all of its code. Reads no memory. */
bool cw_image_is_dumped(struct cw_space *space, const struct cw_module *module);
/* What was not dumped is left out of the image's segments and sections. NULL on failure. */
struct cw_elf_file *cw_image_rebuild(struct cw_space *space, const struct cw_module *module);
