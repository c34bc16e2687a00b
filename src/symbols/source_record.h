/* What a build recorded of one source file, by which a copy of that file can be checked. */
#pragma once

#include "base/vector.h"

enum {
	CW_MD5_SIZE = 16
};

struct cw_source_position {
	uint32_t line;
	uint32_t column; /* from 1; 0 if it is not known */
};

/* Zero it but for the path, and deinit the positions. */
struct cw_source_record {
	const char *path; /* as a lookup gives it */
	bool has_md5;
	uint8_t md5[CW_MD5_SIZE];
	CW_VECTOR(struct cw_source_position) positions; /* that have code, with repeats */
	const char *function;                           /* one that the file defines, or NULL... */
	struct cw_source_position function_at;          /* ...and where its name is */
};

static inline void cw_source_record_add(struct cw_source_record *record, uint32_t line,
					uint32_t column)
{
	if (line)
		(void)cw_vector_push(&record->positions,
				     (struct cw_source_position){ line, column });
}

struct cw_symbols;
struct cw_module;

/* From the unit with that run-time address. It adds nothing if the module has no lines at hand. */
void cw_symbols_source_record(struct cw_symbols *symbols, struct cw_module *module,
			      uint64_t address, struct cw_source_record *record);
