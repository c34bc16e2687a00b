#include "modules/elf_headers.h"

#include "base/vector.h"

enum {
	MAX_SEGMENTS = 1024,
	MAX_NOTE_SEGMENTS = 8,
	MAX_NOTE_BYTES = 4096,
	MAX_BUILD_ID = 128,
	NOTE_HEADER_SIZE = 12,
	NOTE_GO_BUILD_ID = 4,
};

#define NOTE_PACKAGE 0xcafe1a7e

static struct cw_elf_table take_table(struct cw_cursor *cursor, uint64_t offset)
{
	struct cw_elf_table table = { .offset = offset };

	table.entry_size = (uint16_t)cw_take(cursor, 2);
	table.count = (uint16_t)cw_take(cursor, 2);
	return table;
}

static bool take_header(struct cw_bytes bytes, struct cw_elf_file *file)
{
	unsigned class = bytes.data[EI_CLASS], order = bytes.data[EI_DATA];

	if ((class != ELFCLASS32 && class != ELFCLASS64) ||
	    (order != ELFDATA2LSB && order != ELFDATA2MSB))
		return false;
	file->word = class == ELFCLASS64 ? 8 : 4;
	file->big_endian = order == ELFDATA2MSB;

	struct cw_cursor cursor = cw_cursor_over(bytes, file->big_endian);
	file->type = (uint16_t)cw_take_at(&cursor, EI_NIDENT, 2);
	file->machine = (uint16_t)cw_take(&cursor, 2);
	cw_take(&cursor, 4); /* e_version */
	file->entry = cw_take(&cursor, file->word);
	uint64_t segments = cw_take(&cursor, file->word);
	uint64_t sections = cw_take(&cursor, file->word);
	file->flags = (uint32_t)cw_take(&cursor, 4);
	cw_take(&cursor, 2); /* e_ehsize */
	file->segment_table = take_table(&cursor, segments);
	file->section_table = take_table(&cursor, sections);
	file->section_names = (uint16_t)cw_take(&cursor, 2);
	return !cursor.failed;
}

static struct cw_segment take_segment(struct cw_cursor *cursor, unsigned word)
{
	struct cw_segment segment = { .type = (uint32_t)cw_take(cursor, 4) };

	if (word == 8)
		segment.flags = (uint32_t)cw_take(cursor, 4);
	segment.offset = cw_take(cursor, word);
	segment.address = cw_take(cursor, word);
	cw_take(cursor, word); /* p_paddr */
	segment.file_size = cw_take(cursor, word);
	segment.memory_size = cw_take(cursor, word);
	if (word == 4)
		segment.flags = (uint32_t)cw_take(cursor, 4);
	cw_take(cursor, word); /* p_align */

	segment.memory_size = CW_MIN(segment.memory_size, UINT64_MAX - segment.address);
	segment.file_size = CW_MIN(segment.file_size, UINT64_MAX - segment.offset);
	return segment;
}

static bool read_segments(const struct cw_elf_source *source, struct cw_elf_file *file)
{
	const struct cw_elf_table *table = &file->segment_table;
	size_t each = file->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	size_t size = each * table->count;

	if (!table->count)
		return true;
	if (table->entry_size != each || table->count > MAX_SEGMENTS)
		return false;

	uint8_t *bytes = malloc(size);
	struct cw_segment *segments = CW_NEW(&file->arena, struct cw_segment, table->count);
	file->arena.failed |= !bytes;
	bool read = bytes && segments && source->read(source, table->offset, bytes, size) == size;
	if (read) {
		struct cw_cursor cursor =
			cw_cursor_over((struct cw_bytes){ bytes, size }, file->big_endian);
		for (size_t i = 0; i < table->count; i++)
			segments[i] = take_segment(&cursor, file->word);
		file->segments.items = segments;
		file->segments.count = table->count;
	}
	free(bytes);
	return read;
}

static struct cw_bytes take_padded(struct cw_cursor *cursor, uint64_t size)
{
	struct cw_bytes bytes = cw_take_bytes(cursor, size);

	cw_take_bytes(cursor, CW_MIN(-size % 4, cw_cursor_left(cursor)));
	return bytes;
}

static bool is_owner(struct cw_bytes name, const char owner[4])
{
	return name.size == 4 && memcmp(name.data, owner, 4) == 0;
}

static struct cw_bytes keep(struct cw_elf_file *file, struct cw_bytes bytes)
{
	const uint8_t *copy = cw_arena_copy(&file->arena, bytes.data, bytes.size, 1);

	return (struct cw_bytes){ copy, copy ? bytes.size : 0 };
}

void cw_elf_take_notes(struct cw_elf_file *file, struct cw_bytes notes)
{
	struct cw_cursor cursor = cw_cursor_over(notes, file->big_endian);

	while (cw_cursor_left(&cursor) >= NOTE_HEADER_SIZE) {
		uint64_t name_size = cw_take(&cursor, 4);
		uint64_t data_size = cw_take(&cursor, 4);
		uint64_t type = cw_take(&cursor, 4);
		struct cw_bytes name = take_padded(&cursor, name_size);
		struct cw_bytes data = take_padded(&cursor, data_size);

		/* Zeros only reserve the room for an id, and are the same in every build. */
		if (type == NT_GNU_BUILD_ID && is_owner(name, "GNU") && !file->build_id.size &&
		    data.size <= MAX_BUILD_ID && !cw_is_blank(data))
			file->build_id = keep(file, data);
		if (type == NOTE_GO_BUILD_ID && is_owner(name, "Go\0") && !file->go_build_id.size)
			file->go_build_id = keep(file, data);
		if (type == NOTE_PACKAGE && is_owner(name, "FDO") && !file->package_note.size)
			file->package_note = keep(file, data);
	}
}

static void read_notes(const struct cw_elf_source *source, struct cw_elf_file *file)
{
	const struct cw_segment *first = cw_elf_segment(file, PT_LOAD);
	uint64_t origin = first ? first->address - first->offset : 0;
	unsigned budget = MAX_NOTE_SEGMENTS;
	uint8_t bytes[MAX_NOTE_BYTES];

	CW_EACH (segment, file->segments) {
		if (segment->type != PT_NOTE)
			continue;
		if (!budget--)
			return;
		uint64_t position = source->loaded ? segment->address - origin : segment->offset;
		size_t size = (size_t)CW_MIN(segment->file_size, sizeof(bytes));
		size = source->read(source, position, bytes, size);
		cw_elf_take_notes(file, (struct cw_bytes){ bytes, size });
	}
}

bool cw_elf_read_headers(const struct cw_elf_source *source, struct cw_elf_file *file,
			 struct cw_error *error)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	size_t size = source->read(source, 0, bytes, sizeof(bytes));

	if (size < EI_NIDENT || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return cw_fail(error, CW_MALFORMED, "not an ELF file");
	if (!take_header((struct cw_bytes){ bytes, size }, file))
		return cw_fail(error, CW_MALFORMED, "its ELF header is damaged");
	if (file->type == ET_CORE)
		return cw_fail(error, CW_USAGE, "a core dump, not a program or library");

	bool read = read_segments(source, file);
	if (read)
		read_notes(source, file);
	if (file->arena.failed)
		return cw_fail_memory(error);
	return read || cw_fail(error, CW_MALFORMED, "its program headers are damaged or cut off");
}

struct cw_range cw_elf_extent(const struct cw_elf_file *file)
{
	struct cw_range extent = { UINT64_MAX, 0 };

	CW_EACH (segment, file->segments) {
		if (segment->type != PT_LOAD)
			continue;
		extent.start = CW_MIN(extent.start, segment->address);
		extent.end = CW_MAX(extent.end, segment->address + segment->memory_size);
	}
	return extent.start < extent.end ? extent : (struct cw_range){ 0 };
}

const struct cw_segment *cw_elf_segment_at(const struct cw_elf_file *file, uint64_t address)
{
	CW_EACH (segment, file->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}
