/* Decodes a code object's table of lines, in each of its three formats. */
#pragma once

#include "base/util.h"

struct cw_python_lines {
	unsigned minor; /* of the version that wrote it */
	uint32_t first_line;
	struct cw_bytes table;
};

/*
 * The line of the instruction `offset` bytes into the code, or 0 if that instruction has none.
 * False if the table is damaged or ends before it.
 */
bool cw_python_line_at(const struct cw_python_lines *lines, uint64_t offset, uint32_t *ret);
