/* Decides whether a file is the one that a module was loaded from. */
#pragma once

#include "modules/private.h"

/* Whether the dump has a build id of some kind for the module. */
bool cw_can_prove(const struct cw_module *module);
/* `is_prefix` is as in cw_listed_module. */
bool cw_build_id_matches(struct cw_bytes wanted, bool is_prefix, struct cw_bytes found);
/* Whether the dump has a build id of either kind for the module, and it is the file's. */
bool cw_has_build_id_of(const struct cw_module *module, const struct cw_elf_file *file);

/*
 * NULL if the file, or a debug file split from it, may be the module's. Otherwise why it cannot
 * be, as text to follow its path. May load a file that was only peeked at.
 */
const char *cw_verify(struct cw_space *space, const struct cw_module *module,
		      struct cw_elf_file *file);
