/* A file's dynamic section, found through its program headers. */
#pragma once

#include "modules/elf_file.h"

/* 0 if the tag is absent. */
uint64_t cw_dynamic_value(const struct cw_elf_file *file, uint64_t tag);
/* A link-time address, even in an image from a dump, where the loader has added `bias` to it. */
uint64_t cw_dynamic_address(const struct cw_elf_file *file, uint64_t bias, uint64_t tag);
/* From that address to the end of its segment; empty if the tag is absent. */
struct cw_bytes cw_dynamic_bytes(const struct cw_elf_file *file, uint64_t bias, uint64_t tag);
