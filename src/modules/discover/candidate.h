/* Adds modules to the list of a space. */
#pragma once

#include "modules/private.h"

#define CW_VDSO_NAME "[vdso]"

/* What was found of a module. What is unknown is NULL or 0. */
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
