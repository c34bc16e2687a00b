/* One ELF file, on disk or in memory. All addresses here are link-time addresses. */
#pragma once

#include "base/arena.h"
#include "base/file_view.h"

#include <elf.h>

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
	uint16_t machine, type;
	uint32_t flags;
	uint8_t word;
	bool big_endian;
	uint64_t entry;
	struct cw_bytes build_id;
	struct cw_bytes go_build_id;  /* as good a proof, but no file is stored under it */
	struct cw_bytes package_note; /* JSON text */
	struct cw_elf_table {
		uint64_t offset;
		uint16_t entry_size, count;
	} segment_table, section_table;
	uint16_t section_names; /* the index of their string table */
	uint64_t size;          /* from `start` on, when it was opened */
	struct {
		struct cw_segment *items;
		size_t count;
	} segments;
	struct {
		struct cw_section *items; /* by section index */
		size_t count;
	} sections;
};

/* `root` is as for cw_open_regular. */
bool cw_elf_file_open(int root, const char *path, struct cw_elf_file **ret, struct cw_error *error);
/* The same in two steps. The first reads only headers and notes: no image, no sections. */
bool cw_elf_file_peek(int root, const char *path, struct cw_elf_file **ret, struct cw_error *error);
bool cw_elf_file_load(struct cw_elf_file *file, struct cw_error *error);
/* Peeks at the ELF file that begins `start` bytes into another file. */
bool cw_elf_file_peek_at(int root, const char *path, uint64_t start, struct cw_elf_file **ret,
			 struct cw_error *error);
/* Takes over `image`, which came from malloc, on failure too. */
bool cw_elf_file_adopt(void *image, size_t size, struct cw_elf_file **ret, struct cw_error *error);
void cw_elf_file_close(struct cw_elf_file *file);

const struct cw_section *cw_elf_section(const struct cw_elf_file *file, const char *name);
const struct cw_segment *cw_elf_segment(const struct cw_elf_file *file, uint32_t type);

/* These give nothing where the file lacks the bytes, or has changed since it was opened. */
struct cw_bytes cw_elf_bytes(const struct cw_elf_file *file, uint64_t offset, uint64_t size);
/* As stored, so perhaps compressed. `section` may be NULL. */
struct cw_bytes cw_section_bytes(const struct cw_section *section);
/* From `address` to the end of what the file holds of that load segment. */
struct cw_bytes cw_elf_bytes_at(const struct cw_elf_file *file, uint64_t address);
/* At most `limit` of the same, which spares a view that copies the rest of the segment. */
struct cw_bytes cw_elf_first_bytes_at(const struct cw_elf_file *file, uint64_t address,
				      size_t limit);

/* False for a separate debug file, whose code sections are hollow. */
bool cw_elf_has_code(const struct cw_elf_file *file);
bool cw_elf_has_dwarf(const struct cw_elf_file *file);
