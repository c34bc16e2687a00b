/* The memory of a dump file: a table of where in the file each stretch of addresses lies. */
#pragma once

#include "dump/dump.h"
#include "loaders/io/source.h"

struct cw_extent {
	struct cw_range range;
	uint64_t offset;
};

struct cw_extents {
	struct cw_memory memory;
	struct cw_source *source;
	CW_VECTOR(struct cw_extent) list;
	struct cw_extent recent;
};

/* Becomes the dump's memory, and takes over the source. NULL when memory runs out. */
struct cw_extents *cw_extents_create(struct cw_dump *dump, struct cw_source *source);
void cw_extents_add(struct cw_extents *extents, uint64_t address, uint64_t size, uint64_t offset);
/*
 * Readies the table for reading: sorts it, resolves overlaps, and drops what lies beyond the end
 * of the file. Returns how many bytes that was.
 */
uint64_t cw_extents_seal(struct cw_extents *extents);
