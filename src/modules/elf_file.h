/* One ELF file, on disk or in memory. All addresses here are link-time addresses. */
#pragma once

#include "modules/elf_headers.h"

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

/* These give nothing where the file lacks the bytes, or has changed since it was opened. */
struct cw_bytes cw_elf_bytes(const struct cw_elf_file *file, uint64_t offset, uint64_t size);
/* As stored, so perhaps compressed. `section` may be NULL. */
struct cw_bytes cw_section_bytes(const struct cw_section *section);
/* From `address` to the end of what the file holds of that load segment. */
struct cw_bytes cw_elf_bytes_at(const struct cw_elf_file *file, uint64_t address);
/* At most `limit` of the same, which spares a view that copies the rest of the segment. */
struct cw_bytes cw_elf_first_bytes_at(const struct cw_elf_file *file, uint64_t address,
				      size_t limit);

/*
 * The whole records in `bytes`, which came from this file, for gelf_getsym and its like. NULL if
 * there are none. They last as long as the file. One thread at a time may ask a file.
 */
Elf_Data *cw_elf_records(const struct cw_elf_file *file, struct cw_bytes bytes, Elf_Type type);
size_t cw_elf_record_size(const struct cw_elf_file *file, Elf_Type type);
/* Takes the header off the front of a compressed section's bytes. Threads may call it at once. */
bool cw_elf_take_compression_header(const struct cw_elf_file *file, struct cw_bytes *bytes,
				    GElf_Chdr *ret);

/* False for a separate debug file, whose code sections are empty. */
bool cw_elf_has_code(const struct cw_elf_file *file);
bool cw_elf_has_dwarf(const struct cw_elf_file *file);
