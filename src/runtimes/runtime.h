/*
 * A language's or a library's runtime: all that corewalk knows of it, as one const table. To add
 * one, make a folder here and name its table in list.c. Every member but the name is optional.
 */
#pragma once

#include <stdbool.h>

struct cw_evidence;
struct cw_module;
struct cw_symbols;

/* What a runtime's function does, as far as generic code needs to know. */
enum cw_role {
	CW_ROLE_ABORT,
	CW_ROLE_SEND_SIGNAL,
	CW_ROLE_BLOCK,
	CW_ROLE_LONG_JUMP,
	CW_ROLE_DIVIDE,   /* raises SIGFPE in place of a processor that has no division */
	CW_ROLE_START_UP, /* runs before the program's main function */
	CW_ROLES,
};

struct cw_runtime {
	const char *name;
	/* Whether the module is known to hold the runtime. */
	bool (*detect)(struct cw_symbols *symbols, struct cw_module *module);
	const struct cw_symbol_provider *symbols; /* see symbols/provider.h */
	const struct cw_unwind_method *unwind;    /* see unwinders/method.h */
	/*
	 * Concludes the cause and sets the message, if the runtime ended the process. It is asked
	 * of every crash, as a stripped program hides its runtimes, so it must decline cheaply.
	 */
	bool (*explain)(struct cw_evidence *evidence);
	const struct cw_printer *printers; /* how its types read; see values/print.h */
	const struct cw_dialect *dialect;  /* its compiler's ways with variables */
	/* The functions of each role, as fnmatch's patterns with spaces between them. */
	const char *roles[CW_ROLES];
};

/* Every runtime, the most telling first; NULL ends the list. */
extern const struct cw_runtime *const cw_runtimes[];

#define CW_EACH_RUNTIME(runtime)                                                   \
	for (const struct cw_runtime *const *runtime##_at = cw_runtimes, *runtime; \
	     (runtime = *runtime##_at); runtime##_at++)

/* Whether the function, which may be NULL, has that role in any runtime. */
bool cw_has_role(const char *function, enum cw_role role);
