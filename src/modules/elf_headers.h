/* Reads an ELF file's header, segments and notes, from a file or from where it was loaded. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/file_view.h"

#include <gelf.h>

struct cw_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size;
};

struct cw_section {
	const char *name;
	uint32_t type, link;
	uint64_t flags, address, offset, size;
	/* For cw_section_bytes. The size is 0 for SHT_NOBITS, and where the file lacks them. */
	struct cw_bytes unfetched;
	struct cw_file_view *view;
};

struct cw_elf_file {
	struct cw_arena arena;
	const char *path; /* where it was opened, as the user would name it; NULL in memory */
	bool in_sysroot;
	int fd;         /* -1 in memory */
	uint64_t start; /* of the ELF header: not 0 for a member of an archive */
	struct cw_file_stamp stamp;
	struct cw_file_watch *watch; /* may be set until the file is loaded */
	struct cw_file_view *view;   /* NULL in memory */
	struct cw_bytes image;       /* where the file's bytes belong; see cw_elf_bytes */
	Elf *elf;                    /* libelf's handle of `image` */
	struct cw_map *records;      /* for cw_elf_records */
	Elf_Data *dynamic;           /* the dynamic section, or NULL */
	uint16_t machine, type;
	uint32_t flags;
	uint8_t word;
	bool big_endian;
	uint64_t entry;
	struct cw_bytes build_id;
	struct cw_bytes toolchain_id;                   /* as good a proof as a build id... */
	const struct cw_toolchain_note *toolchain_note; /* ...and the kind of note that held it */
	struct cw_bytes package_note;                   /* JSON text */
	struct cw_elf_table {
		uint64_t offset;
		uint16_t entry_size, count;
	} segment_table, section_table;
	uint64_t size; /* from `start` on, when it was opened */
	struct {
		struct cw_segment *items;
		size_t count;
	} segments;
	struct {
		struct cw_section *items; /* by section index */
		size_t count;
	} sections;
};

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
/* Takes the build id and the package note from a run of notes, which may be NULL. */
void cw_elf_take_notes(struct cw_elf_file *file, Elf_Data *notes);
/* libelf's handle of an image, which it only reads; or NULL. */
Elf *cw_elf_begin(const void *image, size_t size);
/* Edits an ELF header so that it tells of no sections. */
void cw_elf_drop_sections(uint8_t *header);

static inline bool cw_is_blank(struct cw_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i])
			return false;
	return true;
}

/* From the first load segment's start to the last one's end; empty if there is none. */
struct cw_range cw_elf_extent(const struct cw_elf_file *file);
const struct cw_segment *cw_elf_segment(const struct cw_elf_file *file, uint32_t type);
/* The load segment that holds the address, or NULL. */
const struct cw_segment *cw_elf_segment_at(const struct cw_elf_file *file, uint64_t address);
