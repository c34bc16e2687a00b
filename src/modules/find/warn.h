/* Tells the user which of a module's files are missing or wrong, and what to do about it. */
#pragma once

#include "modules/module.h"

/* For a module that is on a stack. */
void cw_module_warn(struct cw_space *space, struct cw_module *module, bool has_unnamed_frames);
