/* libdw's view of a module, for readers of types and locations. */
#pragma once

#include "modules/elf_file.h"
#include "symbols/dwarf/libdw.h"

/* A zeroed one is closed. */
struct cw_libdw_handle {
	Dwarf *dwarf; /* NULL if the file has none that libdw can read */
	Elf *elf;
	void *image;
	bool is_damaged; /* some section could not be inflated */
	bool failed;     /* memory ran out */
};

/* `alt` is the open handle of the verified dwz file, or NULL; it must be closed afterwards. */
void cw_libdw_open(struct cw_libdw_handle *handle, const struct cw_elf_file *file,
		   const struct cw_libdw_handle *alt);
void cw_libdw_close(struct cw_libdw_handle *handle);
/* Replaces a skeleton unit's root DIE with that of its split half, which is in `file`. */
bool cw_libdw_follow_skeleton(const struct cw_libdw_handle *handle, const struct cw_elf_file *file,
			      Dwarf_Die *unit);
