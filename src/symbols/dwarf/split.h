/* Split DWARF: finds the rest of a skeleton unit, in a .dwo file or in a .dwp package. */
#pragma once

#include "modules/space.h"
#include "symbols/dwarf/reader.h"

/* Where a module's split units are sought. Threads may share it. */
struct cw_split_source {
	struct cw_space *space;
	const char *program; /* the path of the module's file */

	pthread_mutex_t lock;
	bool package_was_sought;
	struct cw_elf_file *package_elf;
	struct cw_dwarf_file package;
	struct cw_debug_section package_index, type_index;
	atomic_bool met_corrupt_file; /* a compressed section of it is damaged */
};

void cw_split_source_init(struct cw_split_source *source, struct cw_space *space,
			  const char *program);
void cw_split_source_deinit(struct cw_split_source *source);

struct cw_split_unit {
	const struct cw_elf_file *source_file; /* the .dwo file or the package */
	struct cw_elf_file *elf;               /* NULL in a package */
	struct cw_split_source *package;       /* NULL outside one */
	struct cw_dwarf_file file;
	struct cw_dwarf_reader reader;
	struct cw_dwarf_unit *unit;
};

/* NULL if no file has a unit with the skeleton's id. */
struct cw_split_unit *cw_split_unit_open(struct cw_split_source *source,
					 struct cw_dwarf_unit *skeleton);
void cw_split_unit_close(struct cw_split_unit *split);

/* Gives the share of each section that a package's type unit has. False if it has no such unit. */
bool cw_package_type_unit(struct cw_split_source *source, uint64_t signature,
			  struct cw_bytes ret[CW_ALL_DEBUG_SECTIONS]);
