#include "modules/elf_file.h"

#include "base/file.h"
#include "base/vector.h"
#include "modules/elf_headers.h"

#include <errno.h>
#include <unistd.h>

/* Holds the headers and notes of nearly every file, so that a peek costs one read. */
enum {
	FIRST_BYTES = 2048
};

struct peek {
	int fd;
	struct cw_bytes first;
};

static struct cw_bytes slice(struct cw_bytes bytes, uint64_t offset, uint64_t size)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, false);

	cw_cursor_seek(&cursor, offset);
	return cw_take_bytes(&cursor, size);
}

static size_t read_peeked(const struct cw_elf_source *source, uint64_t position, void *buffer,
			  size_t size)
{
	const struct peek *peek = source->context;
	struct cw_bytes bytes = slice(peek->first, position, size);

	if (!bytes.size)
		return peek->fd < 0 ? 0
				    : cw_read_at(peek->fd, buffer, size, source->base + position);
	memcpy(buffer, bytes.data, size);
	return size;
}

static bool read_headers(struct cw_elf_file *file, struct cw_bytes first, struct cw_error *error)
{
	struct peek peek = { file->fd, first };
	struct cw_elf_source source = { .read = read_peeked,
					.context = &peek,
					.base = file->start };

	return cw_elf_read_headers(&source, file, error);
}

static struct cw_section take_section(const struct cw_elf_file *file, size_t index, uint64_t *name)
{
	const struct cw_elf_table *table = &file->section_table;
	struct cw_bytes header =
		cw_elf_bytes(file, table->offset + index * table->entry_size, table->entry_size);
	struct cw_cursor cursor = cw_cursor_over(header, file->big_endian);
	struct cw_section section = { .name = "", .view = file->view };

	*name = cw_take(&cursor, 4);
	section.type = (uint32_t)cw_take(&cursor, 4);
	section.flags = cw_take(&cursor, file->word);
	section.address = cw_take(&cursor, file->word);
	section.offset = cw_take(&cursor, file->word);
	section.size = cw_take(&cursor, file->word);
	section.link = (uint32_t)cw_take(&cursor, 4);
	if (section.type != SHT_NOBITS && section.type != SHT_NULL)
		section.unfetched = slice(file->image, section.offset, section.size);
	return section;
}

/* Section headers that are absent or cut off leave a file that has only its segments. */
static void read_sections(struct cw_elf_file *file)
{
	const struct cw_elf_table *table = &file->section_table;
	size_t each = file->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint64_t name;

	if (!table->offset || table->offset > file->image.size || table->entry_size != each)
		return;

	/* Numbers too large for the ELF header are kept in the first section's. */
	struct cw_section first = take_section(file, 0, &name);
	uint64_t count = table->count ? table->count : first.size;
	size_t names_index = file->section_names == SHN_XINDEX ? first.link : file->section_names;
	if (count > (file->image.size - table->offset) / each || names_index >= count)
		return;

	struct cw_section name_table = take_section(file, names_index, &name);
	struct cw_bytes names = cw_section_bytes(&name_table);
	file->sections.items = CW_NEW(&file->arena, struct cw_section, (size_t)count);
	file->sections.count = file->sections.items ? (size_t)count : 0;
	for (size_t i = 0; i < file->sections.count; i++) {
		struct cw_cursor cursor = cw_cursor_over(names, false);
		file->sections.items[i] = take_section(file, i, &name);
		cw_cursor_seek(&cursor, name);
		file->sections.items[i].name = cw_take_string(&cursor);
	}
}

static bool read_image(struct cw_elf_file *file, struct cw_error *error)
{
	read_sections(file);
	/* A debug file's program headers may point at nothing, and a dwz file has none. */
	CW_EACH (section, file->sections)
		if (section->type == SHT_NOTE && !file->build_id.size)
			cw_elf_take_notes(file, cw_section_bytes(section));
	return !file->arena.failed || cw_fail_memory(error);
}

static bool peek_into(struct cw_elf_file *file, const char *path, struct cw_error *error)
{
	uint8_t first[FIRST_BYTES];
	struct cw_error cause;

	if (!cw_file_stamp_take(file->fd, &file->stamp))
		return cw_fail_errno(error, "cannot read %s", path);
	file->size = file->stamp.size - CW_MIN(file->start, file->stamp.size);
	file->path = cw_arena_strdup(&file->arena, path);

	size_t size =
		cw_read_at(file->fd, first, (size_t)CW_MIN(sizeof(first), file->size), file->start);
	if (read_headers(file, (struct cw_bytes){ first, size }, &cause))
		return true;
	return cw_fail(error, cause.code, "%s: %s", path, cause.message);
}

bool cw_elf_file_peek_at(int root, const char *path, uint64_t start, struct cw_elf_file **ret,
			 struct cw_error *error)
{
	int fd = cw_open_regular(root, path);

	if (fd < 0 && errno == EINVAL)
		return cw_fail(error, CW_USAGE, "%s: not a regular file", path);
	if (fd < 0)
		return cw_fail_errno(error, "cannot open %s", path);

	struct cw_elf_file *file = calloc(1, sizeof(*file));
	if (!file) {
		close(fd);
		return cw_fail_memory(error);
	}
	file->fd = fd;
	file->start = start;
	if (!peek_into(file, path, error)) {
		cw_elf_file_close(file);
		return false;
	}
	*ret = file;
	return true;
}

bool cw_elf_file_peek(int root, const char *path, struct cw_elf_file **ret, struct cw_error *error)
{
	return cw_elf_file_peek_at(root, path, 0, ret, error);
}

bool cw_elf_file_load(struct cw_elf_file *file, struct cw_error *error)
{
	struct cw_viewed_file viewed = { file->fd, file->path, file->stamp, file->start,
					 file->watch };

	if (file->image.data)
		return !file->arena.failed || cw_fail_memory(error);
	if (!cw_file_view_open(&viewed, &file->view, error))
		return false;
	file->image = cw_file_view_extent(file->view);
	return read_image(file, error);
}

bool cw_elf_file_open(int root, const char *path, struct cw_elf_file **ret, struct cw_error *error)
{
	struct cw_elf_file *file = NULL;

	if (!cw_elf_file_peek(root, path, &file, error) || !cw_elf_file_load(file, error)) {
		cw_elf_file_close(file);
		return false;
	}
	*ret = file;
	return true;
}

bool cw_elf_file_adopt(void *image, size_t size, struct cw_elf_file **ret, struct cw_error *error)
{
	struct cw_elf_file *file = calloc(1, sizeof(*file));

	if (!file) {
		free(image);
		return cw_fail_memory(error);
	}
	file->fd = -1;
	file->image = (struct cw_bytes){ image, size };
	file->size = size;
	if (!read_headers(file, file->image, error) || !read_image(file, error)) {
		cw_elf_file_close(file);
		return false;
	}
	*ret = file;
	return true;
}

void cw_elf_file_close(struct cw_elf_file *file)
{
	if (!file)
		return;
	if (file->fd < 0)
		free((void *)file->image.data);
	cw_file_view_close(file->view);
	if (file->fd >= 0)
		close(file->fd);
	cw_arena_deinit(&file->arena);
	free(file);
}

const struct cw_section *cw_elf_section(const struct cw_elf_file *file, const char *name)
{
	CW_EACH (section, file->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct cw_segment *cw_elf_segment(const struct cw_elf_file *file, uint32_t type)
{
	CW_EACH (segment, file->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

struct cw_bytes cw_elf_bytes(const struct cw_elf_file *file, uint64_t offset, uint64_t size)
{
	return cw_file_view_fetch(file->view, slice(file->image, offset, size));
}

struct cw_bytes cw_section_bytes(const struct cw_section *section)
{
	return section ? cw_file_view_fetch(section->view, section->unfetched)
		       : (struct cw_bytes){ 0 };
}

struct cw_bytes cw_elf_first_bytes_at(const struct cw_elf_file *file, uint64_t address,
				      size_t limit)
{
	const struct cw_segment *segment = cw_elf_segment_at(file, address);

	if (!segment || address - segment->address >= segment->file_size)
		return (struct cw_bytes){ 0 };

	uint64_t start = segment->offset + (address - segment->address);
	uint64_t end = CW_MIN(segment->offset + segment->file_size, file->image.size);
	return cw_elf_bytes(file, start, start < end ? CW_MIN(end - start, limit) : 0);
}

struct cw_bytes cw_elf_bytes_at(const struct cw_elf_file *file, uint64_t address)
{
	return cw_elf_first_bytes_at(file, address, SIZE_MAX);
}

bool cw_elf_has_code(const struct cw_elf_file *file)
{
	const struct cw_section *text = cw_elf_section(file, ".text");

	if (text && text->type == SHT_NOBITS)
		return false;
	CW_EACH (segment, file->segments) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		if (segment->offset + segment->file_size > file->size)
			return false;
		if (!(segment->flags & PF_W) && segment->file_size < segment->memory_size / 2)
			return false;
	}
	return true;
}

bool cw_elf_has_dwarf(const struct cw_elf_file *file)
{
	static const char *const names[] = { ".debug_info", ".zdebug_info", ".debug_line" };

	for (size_t i = 0; i < CW_COUNT(names); i++) {
		const struct cw_section *section = cw_elf_section(file, names[i]);
		if (section && section->unfetched.size)
			return true;
	}
	return false;
}
