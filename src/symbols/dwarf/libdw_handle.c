/*
 * libdw inflates slowly, may not know zstd, and takes any file at a dwz link's path. So it gets an
 * image of the file with the debug sections inflated, and without the link.
 */
#include "symbols/dwarf/libdw_handle.h"

#include "base/text.h"
#include "base/thread_pool.h"
#include "base/vector.h"
#include "symbols/dwarf/debug_section.h"

#include <stdio.h>

#define DEBUG_PREFIX ".debug_"
/* The offset and the width of a field, in the file's class. */
#define FIELD(file, type, field)                                                             \
	((file)->word == 8 ? offsetof(Elf64_##type, field) : offsetof(Elf32_##type, field)), \
		((file)->word == 8 ? sizeof(((Elf64_##type *)0)->field)                      \
				   : sizeof(((Elf32_##type *)0)->field))

enum {
	ALIGNMENT = 16
};

struct part {
	bool is_damaged;
	struct cw_debug_section section;
	size_t offset;
};

struct image {
	const struct cw_elf_file *file;
	struct part *parts; /* by section index */
	uint8_t *bytes;
};

static bool is_debug_section(const struct cw_section *section)
{
	return cw_starts_with(section->name, DEBUG_PREFIX);
}

static bool needs_image(const struct cw_elf_file *file)
{
	CW_EACH (section, file->sections)
		if (is_debug_section(section) && (section->flags & SHF_COMPRESSED))
			return true;
	/* libelf would map the file, and from its first byte. */
	return !file->view || !cw_file_view_is_mapped(file->view) || file->start ||
	       cw_elf_section(file, ".gnu_debugaltlink");
}

static void put(const struct image *image, size_t at, size_t field, size_t width, uint64_t value)
{
	cw_store(image->bytes + at + field, width, image->file->big_endian, value);
}

static size_t header_size(const struct cw_elf_file *file)
{
	return file->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/* The ELF header, the section headers, then the sections. Returns the size. */
static size_t lay_out(struct image *image)
{
	const struct cw_elf_file *file = image->file;
	size_t size = sizeof(Elf64_Ehdr) + file->sections.count * header_size(file);

	for (size_t i = 0; i < file->sections.count; i++) {
		const struct cw_section *stored = &file->sections.items[i];
		struct part *part = &image->parts[i];
		if (is_debug_section(stored))
			part->is_damaged = !cw_debug_section_open(
				&part->section, file, stored->name + strlen(DEBUG_PREFIX));
		else if (stored->type == SHT_STRTAB || cw_starts_with(stored->name, ".zdebug_"))
			cw_debug_section_borrow(&part->section, cw_section_bytes(stored));
		part->offset = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
		if (__builtin_add_overflow(part->offset, part->section.size, &size))
			return SIZE_MAX;
	}
	return size;
}

static void fill_section(void *context, size_t index, unsigned worker)
{
	const struct image *image = context;
	const struct cw_elf_file *file = image->file;
	struct part *part = &image->parts[index];
	struct cw_bytes bytes = cw_debug_section_whole(&part->section);
	size_t header = sizeof(Elf64_Ehdr) + index * header_size(file);

	(void)worker;
	if (bytes.size)
		memcpy(image->bytes + part->offset, bytes.data, bytes.size);
	part->is_damaged |= cw_debug_section_failed(&part->section);
	cw_debug_section_close(&part->section);
	if (index == 0)
		return;
	if (!bytes.size)
		put(image, header, FIELD(file, Shdr, sh_type), SHT_NOBITS);
	put(image, header, FIELD(file, Shdr, sh_flags), 0);
	put(image, header, FIELD(file, Shdr, sh_offset), part->offset);
	put(image, header, FIELD(file, Shdr, sh_size), bytes.size);
}

static bool copy_headers(const struct image *image)
{
	const struct cw_elf_file *file = image->file;
	struct cw_bytes header = cw_elf_bytes(file, 0, sizeof(Elf64_Ehdr));
	struct cw_bytes table = cw_elf_bytes(file, file->section_table.offset,
					     file->sections.count * header_size(file));

	if (!header.data || !table.data)
		return false;
	memcpy(image->bytes, header.data, header.size);
	memcpy(image->bytes + header.size, table.data, table.size);
	put(image, 0, FIELD(file, Ehdr, e_shoff), header.size);
	put(image, 0, FIELD(file, Ehdr, e_phnum), 0);
	return true;
}

static void open_image(struct cw_libdw_handle *handle, const struct cw_elf_file *file)
{
	struct image image = { file, calloc(file->sections.count, sizeof(*image.parts)) };

	handle->failed = !image.parts;
	if (!image.parts)
		return;

	size_t size = lay_out(&image);
	image.bytes = size <= PTRDIFF_MAX ? calloc(1, size) : NULL;
	handle->image = image.bytes;
	handle->failed = !image.bytes;
	if (image.bytes && copy_headers(&image)) {
		cw_run_jobs(fill_section, &image, file->sections.count);
		handle->elf = elf_memory(handle->image, size);
	}
	for (size_t i = 0; i < file->sections.count; i++) {
		handle->is_damaged |= image.parts[i].is_damaged;
		cw_debug_section_close(&image.parts[i].section);
	}
	free(image.parts);
}

/* With no descriptor, libdw does not know where the file is, and looks for none beside it. */
static void open_mapping(struct cw_libdw_handle *handle, const struct cw_elf_file *file)
{
	handle->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	elf_cntl(handle->elf, ELF_C_FDDONE);
}

void cw_libdw_open(struct cw_libdw_handle *handle, const struct cw_elf_file *file,
		   const struct cw_libdw_handle *alt)
{
	if (!file || !file->sections.count)
		return;
	if (needs_image(file))
		open_image(handle, file);
	else
		open_mapping(handle, file);
	if (handle->elf)
		handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	if (handle->dwarf && alt && alt->dwarf)
		dwarf_setalt(handle->dwarf, alt->dwarf);
}

void cw_libdw_close(struct cw_libdw_handle *handle)
{
	if (handle->elf) {
		dwarf_end(handle->dwarf);
		elf_end(handle->elf);
	}
	free(handle->image);
	*handle = (struct cw_libdw_handle){ 0 };
}

/*
 * The name in our own copy of the file, if there are `room` bytes to write from there;
 * else NULL.
 */
static char *writable_name(const struct cw_libdw_handle *handle, Dwarf_Attribute *name, size_t room)
{
	size_t size = 0;
	char *image = elf_rawfile(handle->elf, &size);
	size_t offset = (uintptr_t)dwarf_formstring(name) - (uintptr_t)image;

	return image && name->form != DW_FORM_string && offset < size && room <= size - offset
		       ? image + offset
		       : NULL;
}

/*
 * libdw cannot be handed the file. It opens the path in the skeleton, even if that is a FIFO or
 * outside the sysroot, so for that moment the path is overwritten with one to our descriptor.
 */
bool cw_libdw_follow_skeleton(const struct cw_libdw_handle *handle, const struct cw_elf_file *file,
			      Dwarf_Die *unit)
{
	char path[32], original[sizeof(path)];
	size_t size = (size_t)snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd) + 1;
	Dwarf_Attribute attribute;
	Dwarf_Die split = { 0 };

	if (!dwarf_attr(unit, DW_AT_dwo_name, &attribute) &&
	    !dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute))
		return false;

	char *name = writable_name(handle, &attribute, size);
	if (!name)
		return false;
	memcpy(original, name, size);
	memcpy(name, path, size);
	/* A path that is longer than the name may have overwritten the way to it. */
	if (dwarf_formstring(&attribute) == name)
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	memcpy(name, original, size);
	*unit = split;
	return split.addr;
}
