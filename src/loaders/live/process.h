/* A live process as a dump, through /proc and ptrace. */
#pragma once

#include "dump/dump.h"

#include <sys/types.h>

/* What the tracer of a crashing process knows of it. */
struct cw_traced_process {
	pid_t pid;
	pid_t crashed_tid; /* 0 if nothing crashed */
	/* The host's siginfo_t, from PTRACE_GETSIGINFO; empty if nothing crashed. */
	struct cw_bytes siginfo;
};

/*
 * Stops the process just long enough to copy its registers and stacks, and lets it go on as it
 * was. Other memory is read when it is asked for. `*root` becomes the process's root directory, for
 * cw_search_options.process_root, or 0 if that cannot be opened; the dump owns it.
 */
bool cw_load_process(pid_t pid, struct cw_dump **ret, int *root, struct cw_error *error);

typedef void cw_stopped_process_fn(void *context, struct cw_dump *dump, int root);

/* The same, but `visit` runs before the process goes on. The memory that it reads is kept. */
bool cw_load_process_visiting(pid_t pid, cw_stopped_process_fn *visit, void *context,
			      struct cw_dump **ret, int *root, struct cw_error *error);

/*
 * The same for a caller that is the tracer, and holds the threads stopped for as long as it uses
 * the dump. A thread that it does not hold is listed with what /proc tells of it.
 */
bool cw_load_traced_process(const struct cw_traced_process *process, struct cw_dump **ret,
			    int *root, struct cw_error *error);
