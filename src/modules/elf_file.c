#include "modules/elf_file.h"

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vector.h"

#include <errno.h>
#include <unistd.h>

enum {
	/* Holds the headers and notes of nearly every file, so that a peek costs one read. */
	FIRST_BYTES = 2048,
	/* A dynamic section ends at its last entry, whatever its program header says. */
	MIN_DYNAMIC_BYTES = 8192,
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

static struct cw_section read_section(const struct cw_elf_file *file, size_t index,
				      struct cw_bytes names)
{
	struct cw_cursor name = cw_cursor_over(names, false);
	GElf_Shdr stored = { 0 };

	gelf_getshdr(elf_getscn(file->elf, index), &stored);
	cw_cursor_seek(&name, stored.sh_name);

	struct cw_section section = { cw_take_string(&name), stored.sh_type,    stored.sh_link,
				      stored.sh_flags,       stored.sh_addr,    stored.sh_offset,
				      stored.sh_size,        .view = file->view };
	if (section.type != SHT_NOBITS && section.type != SHT_NULL)
		section.unfetched = slice(file->image, section.offset, section.size);
	return section;
}

/* Section headers that are absent or cut off leave a file that has only its segments. */
static void read_sections(struct cw_elf_file *file)
{
	size_t count, names_index;

	if (!file->section_table.offset ||
	    file->section_table.entry_size != cw_elf_record_size(file, ELF_T_SHDR) ||
	    elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names_index) ||
	    names_index >= count)
		return;

	struct cw_section name_table = read_section(file, names_index, (struct cw_bytes){ 0 });
	struct cw_bytes names = cw_section_bytes(&name_table);
	file->sections.items = CW_NEW(&file->arena, struct cw_section, count);
	file->sections.count = file->sections.items ? count : 0;
	for (size_t i = 0; i < file->sections.count; i++)
		file->sections.items[i] = read_section(file, i, names);
}

/*
 * libelf reads the view's memory, never the file, so whatever it looks at is fetched first. A count
 * of 0 says that the true one is in the first section header.
 */
static void begin_libelf(struct cw_elf_file *file)
{
	const struct cw_elf_table *table = &file->section_table;

	cw_elf_bytes(file, 0, cw_elf_record_size(file, ELF_T_EHDR));
	if (table->offset)
		cw_elf_bytes(file, table->offset,
			     table->count ? table->count * cw_elf_record_size(file, ELF_T_SHDR)
					  : file->image.size - table->offset);
	file->elf = cw_elf_begin(file->image.data, file->image.size);
	if (elf_kind(file->elf) == ELF_K_ELF)
		file->records = CW_NEW(&file->arena, struct cw_map, 1);
}

static struct cw_bytes padded_notes(const struct cw_elf_file *file, const struct cw_section *notes)
{
	return cw_elf_bytes(file, notes->offset, (notes->unfetched.size + 3) & ~(size_t)3);
}

static bool read_image(struct cw_elf_file *file, struct cw_error *error)
{
	const struct cw_segment *dynamic = cw_elf_segment(file, PT_DYNAMIC);

	begin_libelf(file);
	read_sections(file);
	/* A debug file's program headers may point at nothing, and a dwz file has none. */
	CW_EACH (section, file->sections)
		if (section->type == SHT_NOTE && !file->build_id.size)
			cw_elf_take_notes(file, cw_elf_records(file, padded_notes(file, section),
							       ELF_T_NHDR));
	if (dynamic) {
		size_t size = (size_t)CW_MAX(dynamic->file_size, MIN_DYNAMIC_BYTES);
		file->dynamic = cw_elf_records(
			file, cw_elf_first_bytes_at(file, dynamic->address, size), ELF_T_DYN);
	}
	return !cw_out_of_memory() || cw_fail_memory(error);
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

	struct cw_elf_file *file = cw_alloc(1, sizeof(*file));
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
		return true;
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
	struct cw_elf_file *file = cw_alloc(1, sizeof(*file));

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
	elf_end(file->elf);
	if (file->records)
		cw_map_deinit(file->records);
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

size_t cw_elf_record_size(const struct cw_elf_file *file, Elf_Type type)
{
	return (file->word == 8 ? elf64_fsize : elf32_fsize)(type, 1, EV_CURRENT);
}

Elf_Data *cw_elf_records(const struct cw_elf_file *file, struct cw_bytes bytes, Elf_Type type)
{
	size_t size =
		bytes.size - (type == ELF_T_NHDR ? 0 : bytes.size % cw_elf_record_size(file, type));

	if (!size || !file->records)
		return NULL;

	/* libelf 0.188 converts and keeps the records anew each time that it is asked. */
	int64_t offset = bytes.data - file->image.data;
	Elf_Data *records = cw_map_get(file->records, (uint64_t)offset);
	if (records && records->d_size == size && records->d_type == type)
		return records;
	records = elf_getdata_rawchunk(file->elf, offset, size, type);
	if (!records || !cw_map_put(file->records, (uint64_t)offset, records))
		cw_note_out_of_memory();
	return records;
}

/* gelf_getchdr would copy the whole section if it is unaligned or of the other byte order. */
bool cw_elf_take_compression_header(const struct cw_elf_file *file, struct cw_bytes *bytes,
				    GElf_Chdr *ret)
{
	size_t size = cw_elf_record_size(file, ELF_T_CHDR);
	Elf32_Chdr narrow;
	Elf_Data header = { .d_buf = file->word == 8 ? (void *)ret : &narrow,
			    .d_type = ELF_T_CHDR,
			    .d_version = EV_CURRENT,
			    .d_size = size };

	if (bytes->size < size)
		return false;
	memcpy(header.d_buf, bytes->data, size);
	if (!gelf_xlatetom(file->elf, &header, &header,
			   file->big_endian ? ELFDATA2MSB : ELFDATA2LSB))
		return false;
	if (file->word == 4)
		*ret = (GElf_Chdr){ .ch_type = narrow.ch_type, .ch_size = narrow.ch_size };
	*bytes = slice(*bytes, size, bytes->size - size);
	return true;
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
