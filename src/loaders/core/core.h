/* An ELF core's headers, memory and mappings. */
#pragma once

#include "loaders/io/extents.h"

struct cw_core_segment {
	struct cw_range range;
	uint64_t offset, file_size, alignment;
	unsigned access;
};

struct cw_core {
	struct cw_dump *dump;
	struct cw_source *source;
	CW_VECTOR(struct cw_core_segment) loads; /* sorted */
	CW_VECTOR(struct cw_core_segment) notes;
	CW_VECTOR(struct cw_mapping) files; /* from NT_FILE */
	struct cw_bytes own_record;
	bool headers_cut, notes_cut;
	bool notes_come_last; /* as only debuggers write them */
};

/* Fills the dump from a source that begins as an ELF file does. */
bool cw_read_core(struct cw_dump *dump, struct cw_extents *memory, struct cw_error *error);
