/* Where a module's segments lie, and whether an ELF file can be the one that was loaded there. */
#pragma once

#include "modules/private.h"

/* The headers of a program or library for this machine that were dumped at `address`, or NULL. */
const struct cw_elf_file *cw_dumped_headers(struct cw_space *space, uint64_t address);
/* From the dumped dynamic section of such a module; 0 if the tag is absent or was not dumped. */
uint64_t cw_dumped_dynamic_value(const struct cw_space *space, const struct cw_module *module,
				 uint64_t tag);
/* The soname of a module whose headers were dumped, if its strings were too; or NULL. */
const char *cw_dumped_soname(struct cw_space *space, const struct cw_module *module);
/* Whether the file is a program or library for the dump's machine. */
bool cw_is_loadable(const struct cw_space *space, const struct cw_elf_file *file);

/* The bias of a file whose first mapping begins at `start`. */
uint64_t cw_bias_at(const struct cw_space *space, const struct cw_elf_file *file, uint64_t start);
/* The pages that the file takes up with that bias. */
struct cw_range cw_loaded_range(const struct cw_space *space, const struct cw_elf_file *file,
				uint64_t bias);
/* False if the dump's mappings rule out that the file was loaded with that bias. */
bool cw_fits_mappings(const struct cw_space *space, const struct cw_elf_file *file, uint64_t bias);

/* Whether each segment is mapped from its place in one file, whatever its access is by now. */
bool cw_is_mapped_exactly(const struct cw_space *space, const struct cw_elf_file *file,
			  uint64_t bias);

/* Takes from a file that is known to be the module's: its segments, bias and package. */
void cw_module_learn(struct cw_space *space, struct cw_module *module,
		     const struct cw_elf_file *file);
