/* Errors are plain values with a sentence for the user; there is nothing to free. */
#pragma once

#include "base/memory.h"

enum cw_code {
	CW_OK,
	CW_NO_MEMORY,
	CW_SYSTEM,      /* a system call failed */
	CW_NOT_A_DUMP,  /* the input is some other kind of file */
	CW_MALFORMED,   /* the right kind of file, but unusable */
	CW_UNSUPPORTED, /* well formed, but beyond what corewalk reads */
	CW_USAGE,       /* the caller asked for something that makes no sense */
};

struct cw_error {
	enum cw_code code;
	char message[512];
};

/* These fill in `error`, which may be NULL. Use them through the macros below. */
__attribute__((format(printf, 3, 4))) void cw_error_set(struct cw_error *error, enum cw_code code,
							const char *format, ...);
__attribute__((format(printf, 2, 3))) void cw_error_set_errno(struct cw_error *error,
							      const char *format, ...);

/* Each records an error and yields false, for `return cw_fail(...)`. */
#define cw_fail(error, code, ...) (cw_error_set(error, code, __VA_ARGS__), false)
#define cw_fail_errno(error, ...) (cw_error_set_errno(error, __VA_ARGS__), false)
#define cw_fail_memory(error) \
	(cw_note_out_of_memory(), cw_fail(error, CW_NO_MEMORY, "out of memory"))
/* For handing a result over: fails if memory has run out, so that it may be incomplete. */
#define cw_check_memory(error) (!cw_out_of_memory() || cw_fail_memory(error))
