/* The places where files are sought. Each function offers its candidates to a search. */
#pragma once

#include "modules/space.h"

struct cw_file_search {
	struct cw_space *space;
	struct cw_module *module;
	struct cw_bytes build_id; /* for the places that go by it; may be empty */
	bool build_id_is_prefix;
	/* Whether a candidate, which was only peeked at, is the file that is wanted. */
	bool (*accept)(struct cw_file_search *search, struct cw_elf_file *file);
	void *context;
	uint64_t start; /* where in each candidate the ELF file begins */

	struct cw_elf_file *found; /* once it is set, offers are ignored */
	const char *obstacle;      /* the first candidate that was there but could not be read */
	struct cw_arena scratch;
};

/* Ends the search; what it found becomes the caller's. */
struct cw_elf_file *cw_search_finish(struct cw_file_search *search);

/* A path that the user gave, or that is made from one. */
__attribute__((format(printf, 2, 3))) void cw_search_on_host(struct cw_file_search *search,
							     const char *format, ...);
/* A path as the process saw it: under the sysroot, or else under its root and on the host. */
__attribute__((format(printf, 2, 3))) void cw_search_in_target(struct cw_file_search *search,
							       const char *format, ...);
/* The .build-id trees of the debug directories and of the system. `suffix` is ".debug" or "". */
void cw_search_in_trees(struct cw_file_search *search, const char *suffix);
/* The system's library directories, Debian's for each machine among them. */
void cw_search_in_library_directories(struct cw_file_search *search, const char *name);
/* The debug directories, by the whole of `path` and by its last part, with `suffix` added. */
void cw_search_by_name(struct cw_file_search *search, const char *path, const char *suffix);
/* The ELF file that begins where the mapping does, in the mapped file or in a copy of it. */
void cw_search_in_archive(struct cw_file_search *search, const struct cw_mapping *mapping);
/* Every file in the debug directories that has the build id, whatever it is called. */
void cw_search_in_loose_files(struct cw_file_search *search);

/* The headers of whatever ELF file is at a path of the process, for the caller to close. */
struct cw_elf_file *cw_peek_in_target(struct cw_space *space, const char *path);
/* Opens a .dwo file or the like that debug information names, under the sysroot; or NULL. */
struct cw_elf_file *cw_space_open(struct cw_space *space, const char *path);

#define CW_SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"
