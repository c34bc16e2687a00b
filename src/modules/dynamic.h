/* The dynamic section, found through the program headers: in a file, or where it was loaded. */
#pragma once

#include "dump/dump.h"
#include "modules/elf_file.h"

/* Set the dump and the address, or the file, or all three: the file fills the dump's gaps. */
struct cw_dynamic_walk {
	struct cw_dump *dump;
	uint64_t address;
	const struct cw_elf_file *file;

	size_t count;        /* of the entries so far */
	uint64_t tag, value; /* of the last one */
};

/* False at the section's end, and where it is unknown. */
bool cw_dynamic_next(struct cw_dynamic_walk *walk);
/* 0 if the tag is absent. */
uint64_t cw_dynamic_find(struct cw_dynamic_walk walk, uint64_t tag);

/* The same in a file. */
uint64_t cw_dynamic_value(const struct cw_elf_file *file, uint64_t tag);
/* A link-time address, even in an image from a dump, where the loader has added `bias` to it. */
uint64_t cw_dynamic_address(const struct cw_elf_file *file, uint64_t bias, uint64_t tag);
/* From that address to the end of its segment; empty if the tag is absent. */
struct cw_bytes cw_dynamic_bytes(const struct cw_elf_file *file, uint64_t bias, uint64_t tag);
