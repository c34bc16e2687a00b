/* A kernel's vmlinux, and its modules' files. */
#pragma once

#include "modules/find/search_path.h"

/* Offers the places where distributions and builds put them. */
void cw_search_for_kernel_file(struct cw_file_search *search);
/*
 * A module's file is an object, whose debug sections have no addresses yet. Takes over `file`, and
 * returns a copy with those of the dump's module; NULL if that cannot be made.
 */
struct cw_elf_file *cw_relocate_kernel_module(struct cw_space *space,
					      const struct cw_module *module,
					      struct cw_elf_file *file);
