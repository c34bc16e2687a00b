/* Makes the list of modules from whatever the dump tells of them. */
#pragma once

#include "modules/private.h"

/* A lack of memory shows in the space's arena. */
void cw_discover_modules(struct cw_space *space);

/* The rest is for the ways of discovery themselves. */

/* A module as it was spotted. What is unknown is NULL or 0. */
struct cw_module_candidate {
	const char *path;
	struct cw_range range;
	const struct cw_elf_file *dumped; /* the headers at its start; they settle range and bias */
	bool placed;                      /* `bias` is known even without them */
	uint64_t bias, dynamic;
};

/* Adds the module, unless one starts there already. The result moves at the next addition. */
struct cw_module *cw_add_module(struct cw_space *space, struct cw_module_candidate candidate);
void cw_name_module(struct cw_space *space, struct cw_module *module, const char *path);

/* The soname of a module whose headers were dumped, if its strings were too; or NULL. */
const char *cw_dumped_soname(struct cw_space *space, const struct cw_module *module);

enum cw_path_kind {
	CW_ABSOLUTE_PATH,
	CW_RELATIVE_PATH,
};

bool cw_has_mapped_paths(const struct cw_space *space, enum cw_path_kind kind);
/* From the mappings that have such a path. */
void cw_discover_in_mappings(struct cw_space *space, enum cw_path_kind kind);
/* From the ELF files inside the file that these mappings are of; false if there is none. */
bool cw_discover_in_archive(struct cw_space *space, const struct cw_mapping *first,
			    const struct cw_mapping *last);
/* From ELF headers in mappings that have no path. */
void cw_discover_in_memory(struct cw_space *space, bool paths_known);
/* From the auxiliary vector and the dynamic linker's list. */
void cw_discover_in_link_map(struct cw_space *space);
