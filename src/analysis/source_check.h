/* Whether a source file is still the one that a program was built from. */
#pragma once

#include "base/arena.h"
#include "symbols/source_record.h"

enum cw_source_match {
	CW_SOURCE_SAME, /* by its MD5 */
	CW_SOURCE_FITS, /* it has code wherever the debug information says so */
	CW_SOURCE_UNCHECKED,
	CW_SOURCE_OTHER_MD5,
	CW_SOURCE_MISFITS,
};

/*
 * `line` is the one to be marked. `is_newer` is whether it was written after the build. That alone
 * proves nothing, as a checkout or a copy shows, but then a single misfit counts. The record's
 * positions get sorted.
 */
enum cw_source_match cw_check_source(struct cw_bytes text, struct cw_source_record *record,
				     uint32_t line, bool is_newer, struct cw_arena *scratch);

/* The next line, without its end. */
struct cw_bytes cw_take_source_line(struct cw_bytes *text);
