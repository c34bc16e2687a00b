/* The dead process's address space: its dump, together with the files of its modules. */
#pragma once

#include "dump/dump.h"
#include "modules/find/code_file.h"
#include "modules/find/debug_file.h"
#include "modules/find/warn.h"

#include <limits.h>

/* What is known of the debuginfod servers. It starts out zeroed, and is not locked. */
struct cw_servers {
	bool has_stalled;
	char cache[PATH_MAX]; /* libdebuginfod's directory, once a request has shown it */
};

/* Where to look for files. The strings must outlive the space. */
struct cw_search_options {
	const char *exe, *sysroot;
	const char *const *debug_dirs;
	size_t debug_dir_count;
	const char *jit_map; /* the text of a perf map, in place of the process's own; or NULL */
	/*
	 * A live process's root (/proc/PID/root) as an open directory, or 0. It is tried before the
	 * host, and unlike a sysroot it leaves the host's debug files in reach.
	 */
	int process_root;
	bool offline; /* ignore DEBUGINFOD_URLS */
	/* Optional. Spaces that share it wait only once for a silent server. */
	struct cw_servers *servers;
	struct cw_progress progress;
};

struct cw_space {
	struct cw_dump *dump;
	struct cw_search_options search;
	CW_VECTOR(struct cw_module) modules; /* sorted; they never move */
	struct cw_module *main;              /* NULL if it is not known */
	struct cw_warnings warnings;
	struct cw_file_watch watch; /* of the files that were read for the modules */
	struct cw_space_private *private;
};

/* Finds the modules. Their files are sought only when first needed. The dump is borrowed. */
bool cw_space_create(struct cw_dump *dump, const struct cw_search_options *search,
		     struct cw_space **ret, struct cw_error *error);
/* A space with a dump of its own, no threads, and this one file as `main`, with no bias. */
bool cw_space_create_for_file(const char *path, const struct cw_search_options *search,
			      struct cw_space **ret, struct cw_error *error);
void cw_space_destroy(struct cw_space *space);

static inline struct cw_module *cw_space_module_at(const struct cw_space *space, uint64_t address)
{
	struct cw_module *module = cw_vector_floor(&space->modules, address);

	return module && address < module->range.end ? module : NULL;
}

/* Dumped bytes, else the read-only bytes of a module's file. Returns how many are known. */
size_t cw_space_read(struct cw_space *space, uint64_t address, void *buffer, size_t size);
bool cw_space_read_number(struct cw_space *space, uint64_t address, size_t width, uint64_t *ret);
/* A copy of the string at `address`, cut at `limit` bytes; NULL if it runs into unknown bytes. */
char *cw_space_read_string(struct cw_space *space, uint64_t address, size_t limit,
			   struct cw_arena *arena);

/*
 * Whether the address was executable. Where the dump does not tell, a module's segments do; any
 * address in a module whose segments are unknown too may have been.
 */
bool cw_space_is_code(struct cw_space *space, uint64_t address);
