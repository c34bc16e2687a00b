/* Reads an ELF file's header, segments and notes, from a file or from where it was loaded. */
#pragma once

#include "base/cursor.h"
#include "modules/elf_file.h"

struct cw_elf_source {
	/* Positions count from the ELF header. Returns how many bytes it got. */
	size_t (*read)(const struct cw_elf_source *source, uint64_t position, void *buffer,
		       size_t size);
	void *context;
	uint64_t base;
	bool loaded; /* segments lie at their addresses, not at their file offsets */
};

/* Fills a zeroed `file`, all but its image and sections. Messages leave out the path. */
bool cw_elf_read_headers(const struct cw_elf_source *source, struct cw_elf_file *file,
			 struct cw_error *error);
/* Takes the build id and the package note from a run of notes. */
void cw_elf_take_notes(struct cw_elf_file *file, struct cw_bytes notes);

static inline bool cw_is_blank(struct cw_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i])
			return false;
	return true;
}

/* From the first load segment's start to the last one's end; empty if there is none. */
struct cw_range cw_elf_extent(const struct cw_elf_file *file);
/* The load segment that holds the address, or NULL. */
const struct cw_segment *cw_elf_segment_at(const struct cw_elf_file *file, uint64_t address);
