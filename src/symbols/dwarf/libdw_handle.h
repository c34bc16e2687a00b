/* libdw's view of a set of debug sections, for readers of types and locations. */
#pragma once

#include "symbols/dwarf/libdw.h"
#include "symbols/dwarf/reader.h"

/* A zeroed one is closed. */
struct cw_libdw_handle {
	Dwarf *dwarf; /* NULL if there is nothing that libdw can read */
	Elf *elf;
	struct cw_arena arena;
	struct cw_dwarf_file file;      /* if the sections are the handle's own */
	bool is_damaged;                /* one of those could not be inflated */
	struct cw_libdw_handle *splits; /* a list of its split units, which close with it */
	uint64_t dwo_id;                /* of one of those */
};

/* The sections must outlive the handle. `like` gives the class and the byte order. */
void cw_libdw_begin(struct cw_libdw_handle *handle, const struct cw_elf_file *like,
		    const struct cw_bytes sections[CW_ALL_DEBUG_SECTIONS]);
/* `alt` is the open handle of the verified dwz file, or NULL; it must be closed afterwards. */
void cw_libdw_open(struct cw_libdw_handle *handle, const struct cw_elf_file *file,
		   const struct cw_libdw_handle *alt);
void cw_libdw_close(struct cw_libdw_handle *handle);
