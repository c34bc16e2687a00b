/* Files and their units. */
#include "symbols/dwarf/reader.h"

#include "symbols/dwarf/attribute.h"
#include "symbols/dwarf/die.h"

#include <dwarf.h>
#include <stdio.h>

enum {
	LONGEST_LENGTH_FIELD = 12
};

static struct cw_range code_range(const struct cw_elf_file *elf)
{
	struct cw_range code = { UINT64_MAX, 0 };

	CW_EACH (section, elf->sections) {
		if (!(section->flags & SHF_EXECINSTR) || !section->size)
			continue;
		code.start = CW_MIN(code.start, section->address);
		code.end = CW_MAX(code.end, section->address + section->size);
	}
	return code;
}

const char *const cw_dwarf_section_names[CW_ALL_DEBUG_SECTIONS] = {
	[CW_DEBUG_INFO] = "info",
	[CW_DEBUG_STR] = "str",
	[CW_DEBUG_LINE] = "line",
	[CW_DEBUG_ABBREV] = "abbrev",
	[CW_DEBUG_RNGLISTS] = "rnglists",
	[CW_DEBUG_RANGES] = "ranges",
	[CW_DEBUG_STR_OFFSETS] = "str_offsets",
	[CW_DEBUG_ADDR] = "addr",
	[CW_DEBUG_LINE_STR] = "line_str",
	[CW_DEBUG_ARANGES] = "aranges",
	[CW_DEBUG_LOC] = "loc",
	[CW_DEBUG_LOCLISTS] = "loclists",
	[CW_DEBUG_TYPES] = "types",
};

static bool open_sections(struct cw_dwarf_file *file, const struct cw_elf_file *elf,
			  const char *suffix, size_t first, size_t end)
{
	bool ok = true;

	for (size_t i = first; i < end; i++) {
		char name[32];
		snprintf(name, sizeof(name), "%s%s", cw_dwarf_section_names[i], suffix);
		ok &= cw_debug_section_open(&file->sections[i], elf, name);
	}
	return ok;
}

bool cw_dwarf_file_open(struct cw_dwarf_file *file, const struct cw_elf_file *elf,
			const char *suffix)
{
	*file = (struct cw_dwarf_file){ .big_endian = elf->big_endian, .code = code_range(elf) };
	return open_sections(file, elf, suffix, 0, CW_DEBUG_SECTIONS);
}

bool cw_dwarf_file_open_rest(struct cw_dwarf_file *file, const struct cw_elf_file *elf,
			     const char *suffix)
{
	return open_sections(file, elf, suffix, CW_DEBUG_SECTIONS, CW_ALL_DEBUG_SECTIONS);
}

void cw_dwarf_file_close(struct cw_dwarf_file *file)
{
	for (size_t i = 0; i < CW_ALL_DEBUG_SECTIONS; i++)
		cw_debug_section_close(&file->sections[i]);
}

bool cw_dwarf_file_verify(struct cw_dwarf_file *file, enum cw_verification which)
{
	for (size_t i = 0; i < CW_DEBUG_SECTIONS; i++)
		if (!cw_debug_section_verify(&file->sections[i], which))
			return false;
	return true;
}

void cw_dwarf_reader_deinit(struct cw_dwarf_reader *reader)
{
	if (reader->alt)
		cw_dwarf_reader_deinit(reader->alt);
	cw_map_deinit(&reader->units);
	cw_map_deinit(&reader->abbreviations);
	cw_vector_deinit(&reader->unit_starts);
	cw_arena_deinit(&reader->arena);
	reader->alt = NULL;
}

/* Reads a record's length, and returns where the record ends. */
static uint64_t take_end(struct cw_cursor *cursor, uint8_t *ret_offset_size)
{
	uint64_t length = cw_take(cursor, 4);

	*ret_offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = cw_take(cursor, 8);
	if (length > UINT64_MAX - cursor->pos)
		cursor->failed = true;
	return cursor->failed ? 0 : cursor->pos + length;
}

struct cw_cursor cw_dwarf_record(struct cw_dwarf_file *file, enum cw_dwarf_section section,
				 uint64_t offset, uint8_t *ret_offset_size)
{
	struct cw_cursor cursor = cw_debug_section_cursor(&file->sections[section], offset,
							  LONGEST_LENGTH_FIELD, file->big_endian);
	uint64_t end = take_end(&cursor, ret_offset_size);

	if (cursor.failed || cw_debug_section_to(&file->sections[section], end).size < end)
		cursor.failed = true;
	else
		cursor.size = (size_t)end;
	return cursor;
}

uint64_t cw_dwarf_next_unit(struct cw_dwarf_file *file, uint64_t offset)
{
	struct cw_debug_section *info = &file->sections[CW_DEBUG_INFO];
	struct cw_cursor cursor =
		cw_debug_section_cursor(info, offset, LONGEST_LENGTH_FIELD, file->big_endian);
	uint8_t offset_size;
	uint64_t end = take_end(&cursor, &offset_size);

	return end < info->size ? end : 0;
}

/* Returns the offset of the unit's abbreviations. */
static uint64_t read_header(struct cw_dwarf_unit *unit, struct cw_cursor *cursor)
{
	struct cw_dwarf_format *format = &unit->format;
	uint64_t version = cw_take(cursor, 2), abbreviations;

	if (version < 5) {
		abbreviations = cw_take(cursor, format->offset_size);
		format->address_size = (uint8_t)cw_take(cursor, 1);
	} else {
		uint64_t type = cw_take(cursor, 1);
		format->address_size = (uint8_t)cw_take(cursor, 1);
		abbreviations = cw_take(cursor, format->offset_size);
		if (type == DW_UT_skeleton || type == DW_UT_split_compile)
			unit->dwo_id = cw_take(cursor, 8);
		if (type == DW_UT_type || type == DW_UT_split_type)
			cw_take_bytes(cursor, 8 + format->offset_size);
	}
	format->version = (uint8_t)version;
	if (version < 2 || version > 5 || (format->address_size != 4 && format->address_size != 8))
		cursor->failed = true;
	unit->first_die = cursor->pos;
	unit->end = cursor->size;
	return abbreviations;
}

static bool read_root(struct cw_dwarf_unit *unit, struct cw_cursor *cursor)
{
	const struct cw_abbreviation *abbreviation = cw_die_start(unit, cursor);

	if (!abbreviation)
		return false;
	cw_die_read(unit, cursor, abbreviation, &unit->root);
	unit->str_offsets_base = cw_die_constant(&unit->root, CW_AT_STR_OFFSETS_BASE);
	unit->rnglists_base = cw_die_constant(&unit->root, CW_AT_RNGLISTS_BASE);
	unit->base_address = cw_die_address(unit, &unit->root, CW_AT_LOW_PC);
	if (cw_die_has(&unit->root, CW_AT_DWO_ID))
		unit->dwo_id = cw_die_constant(&unit->root, CW_AT_DWO_ID);
	return !cursor->failed;
}

struct cw_dwarf_unit *cw_dwarf_unit_at(struct cw_dwarf_reader *reader, uint64_t offset)
{
	struct cw_dwarf_unit *kept = cw_map_get(&reader->units, offset);

	if (kept)
		return kept;

	struct cw_dwarf_unit unit = { .reader = reader, .offset = offset };
	struct cw_cursor cursor =
		cw_dwarf_record(reader->file, CW_DEBUG_INFO, offset, &unit.format.offset_size);
	unit.abbreviations_offset = read_header(&unit, &cursor);
	if (cursor.failed)
		return NULL;
	unit.abbreviations = cw_dwarf_abbreviations(reader, unit.abbreviations_offset, unit.format);
	if (!unit.abbreviations || !read_root(&unit, &cursor))
		return NULL;
	kept = cw_arena_copy(&reader->arena, &unit, 1, sizeof(unit));
	return kept && cw_map_put(&reader->units, offset, kept) ? kept : NULL;
}

void cw_dwarf_join_split_unit(struct cw_dwarf_unit *unit, struct cw_dwarf_unit *skeleton)
{
	uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;

	unit->skeleton = skeleton;
	unit->base_address = skeleton->base_address;
	unit->reader->file->code = skeleton->reader->file->code;
	unit->reader->file->mode_bits = skeleton->reader->file->mode_bits;
	/* Its tables of offsets follow the first header of their sections. */
	if (unit->format.version >= 5) {
		unit->str_offsets_base = length_size + 4;
		unit->rnglists_base = length_size + 8;
	}
}

struct cw_cursor cw_dwarf_unit_cursor(const struct cw_dwarf_unit *unit, uint64_t offset)
{
	const struct cw_dwarf_file *file = unit->reader->file;
	struct cw_bytes bytes = { file->sections[CW_DEBUG_INFO].data, (size_t)unit->end };
	struct cw_cursor cursor = cw_cursor_over(bytes, file->big_endian);

	cw_cursor_seek(&cursor, offset);
	return cursor;
}

static struct cw_dwarf_reader *reader_for(struct cw_dwarf_reader *reader, uint64_t reference)
{
	if (reader->main)
		reader = reader->main;
	if (!(reference & CW_REFERENCE_IN_ALT))
		return reader;
	if (!reader->alt && reader->file->alt) {
		struct cw_dwarf_reader alt = { .file = reader->file->alt, .main = reader };
		reader->alt = cw_arena_copy(&reader->arena, &alt, 1, sizeof(alt));
	}
	return reader->alt;
}

static bool list_units_past(struct cw_dwarf_reader *reader, uint64_t offset)
{
	if (!reader->unit_starts.count && !cw_vector_push(&reader->unit_starts, 0))
		return false;
	for (uint64_t last = reader->unit_starts.items[reader->unit_starts.count - 1];
	     last <= offset && (last = cw_dwarf_next_unit(reader->file, last));)
		if (!cw_vector_push(&reader->unit_starts, last))
			return false;
	return true;
}

struct cw_dwarf_unit *cw_dwarf_unit_of(struct cw_dwarf_unit *near, uint64_t reference)
{
	struct cw_dwarf_reader *reader = reference ? reader_for(near->reader, reference) : NULL;
	uint64_t offset = reference & ~CW_REFERENCE_IN_ALT;

	if (!reader)
		return NULL;
	if (reader == near->reader && offset >= near->first_die && offset < near->end)
		return near;
	if (!list_units_past(reader, offset))
		return NULL;

	struct cw_dwarf_unit *unit =
		cw_dwarf_unit_at(reader, *cw_vector_floor(&reader->unit_starts, offset));
	if (!unit || offset < unit->first_die || offset >= unit->end)
		return NULL;
	if (near->skeleton)
		cw_dwarf_join_split_unit(unit, near->skeleton);
	return unit;
}
