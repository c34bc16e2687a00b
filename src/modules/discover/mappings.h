/* Finds modules among the mappings, by their paths or by the headers that they begin with. */
#pragma once

#include "modules/space.h"

enum cw_path_kind {
	CW_ABSOLUTE_PATH,
	CW_RELATIVE_PATH,
};

bool cw_has_mapped_paths(const struct cw_space *space, enum cw_path_kind kind);
/* From the mappings that have such a path. */
void cw_discover_in_mappings(struct cw_space *space, enum cw_path_kind kind);
/* From ELF headers in mappings that have no path. */
void cw_discover_in_memory(struct cw_space *space, bool paths_known);
