/* A language's or a library's runtime: all that corewalk knows of it, as one const table. */
#pragma once

struct cw_runtime {
	const char *name;
};

/* Every runtime, the most telling first; NULL ends the list. */
extern const struct cw_runtime *const cw_runtimes[];
