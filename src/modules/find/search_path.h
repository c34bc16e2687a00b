/* The places where files are sought. Each function offers its candidates to a hunt. */
#pragma once

#include "modules/private.h"

struct cw_hunt {
	struct cw_space *space;
	struct cw_module *module;
	struct cw_bytes build_id; /* for the places that go by it; may be empty */
	bool build_id_is_prefix;
	/* Whether a candidate, which was only peeked at, is the file that is wanted. */
	bool (*accept)(struct cw_hunt *hunt, struct cw_elf_file *file);
	void *context;
	uint64_t start; /* where in each candidate the ELF file begins */

	struct cw_elf_file *found; /* once it is set, offers are ignored */
	const char *obstacle;      /* the first candidate that was there but could not be read */
	struct cw_arena scratch;
};

/* Ends the hunt; what it found becomes the caller's. */
struct cw_elf_file *cw_hunt_finish(struct cw_hunt *hunt);

/* A path that the user gave, or that is made from one. */
__attribute__((format(printf, 2, 3))) void cw_hunt_on_host(struct cw_hunt *hunt, const char *format,
							   ...);
/* A path as the process saw it: under the sysroot, or else under its root and on the host. */
__attribute__((format(printf, 2, 3))) void cw_hunt_in_target(struct cw_hunt *hunt,
							     const char *format, ...);
/* The .build-id trees of the debug folders and of the system. `suffix` is ".debug" or "". */
void cw_hunt_in_trees(struct cw_hunt *hunt, const char *suffix);
/* The system's library folders, Debian's for each machine among them. */
void cw_hunt_in_library_folders(struct cw_hunt *hunt, const char *name);
/* The debug folders, by the whole of `path` and by its last part, with `suffix` added. */
void cw_hunt_by_name(struct cw_hunt *hunt, const char *path, const char *suffix);
/* The ELF file that begins where the mapping does, in the mapped file or in a copy of it. */
void cw_hunt_in_archive(struct cw_hunt *hunt, const struct cw_mapping *mapping);
/* Every file in the debug folders that has the build id, whatever it is called. */
void cw_hunt_in_loose_files(struct cw_hunt *hunt);

/* The headers of whatever ELF file is at a path of the process, for the caller to close. */
struct cw_elf_file *cw_peek_in_target(struct cw_space *space, const char *path);

#define CW_SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
