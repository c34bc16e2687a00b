/* A program or library in the dead process. */
#pragma once

#include "modules/elf_file.h"

struct cw_space;

enum cw_module_status {
	CW_MODULE_VERIFIED,   /* a file with the dump's build id was found */
	CW_MODULE_UNVERIFIED, /* a file was found, but the dump has no build id to prove it */
	CW_MODULE_IN_DUMP,    /* no file: read from the dump itself */
	CW_MODULE_MISMATCH,   /* only files of another build were found */
	CW_MODULE_MISSING,
};

struct cw_module {
	struct cw_range range;
	size_t index; /* in the space's list */
	const char *name;
	const char *path; /* of its file or archive; NULL if it is unknown or there never was one */
	uint64_t bias;    /* a run-time address less its link-time address */
	struct cw_bytes build_id;
	bool build_id_is_prefix; /* see cw_listed_module */
	bool is_main, is_vdso;
	bool deleted; /* the kernel marked its path " (deleted)", which `path` leaves out */
	const char *package, *version; /* from the package note */
	struct cw_module_files *files; /* found on first use */
};

const char *cw_module_status_name(enum cw_module_status status);
/* What the module's files are named after: its path, unless that is unknown or an archive's. */
const char *cw_module_own_path(const struct cw_module *module);

/* The last part of a path. */
const char *cw_base_name(const char *path);
/* Everything before that, without the slash; "." if there is none. NULL when memory runs out. */
const char *cw_directory_name(struct cw_arena *arena, const char *path);
