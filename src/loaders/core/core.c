#include "loaders/core/core.h"

#include "base/cursor.h"
#include "base/text.h"
#include "dump/core_format.h"
#include "dump/limits.h"
#include "loaders/core/notes.h"
#include "loaders/core/plan.h"
#include "loaders/own_record.h"
#include "loaders/startup_block.h"

#include <elf.h>
#include <inttypes.h>

struct header_table {
	uint64_t offset, end;
	size_t entry_size;
	bool count_is_elsewhere;
};

static const char *describe_elf_type(uint64_t type)
{
	switch (type) {
	case ET_EXEC:
		return "an ELF executable";
	case ET_DYN:
		return "an ELF executable or shared library";
	case ET_REL:
		return "an ELF object file";
	default:
		return "an ELF file of unknown type";
	}
}

static bool read_header(struct cw_core *core, struct header_table *ret, struct cw_error *error)
{
	struct cw_dump *dump = core->dump;
	uint8_t bytes[sizeof(Elf64_Ehdr)] = { 0 };
	size_t size = core->source->read(core->source, 0, bytes, sizeof(bytes));

	dump->word = bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	dump->big_endian = bytes[EI_DATA] == ELFDATA2MSB;

	struct cw_cursor cursor =
		cw_cursor_over((struct cw_bytes){ bytes, size }, dump->big_endian);
	uint64_t type = cw_take_at(&cursor, EI_NIDENT, 2);
	dump->elf_machine = (uint16_t)cw_take(&cursor, 2);
	cw_take_bytes(&cursor, 4 + dump->word); /* version, entry */
	uint64_t offset = cw_take(&cursor, dump->word);
	uint64_t sections = cw_take(&cursor, dump->word);
	dump->elf_flags = (uint32_t)cw_take(&cursor, 4);
	cw_take(&cursor, 2); /* this header's size */
	size_t entry_size = (size_t)cw_take(&cursor, 2);
	uint64_t count = cw_take(&cursor, 2);

	if (cursor.failed)
		return cw_fail(error, CW_MALFORMED,
			       "cut off after %zu bytes, inside the ELF header", size);
	if (bytes[EI_CLASS] != (dump->word == 8 ? ELFCLASS64 : ELFCLASS32) ||
	    bytes[EI_DATA] != (dump->big_endian ? ELFDATA2MSB : ELFDATA2LSB))
		return cw_fail(error, CW_MALFORMED, "an ELF file of unknown class or byte order");
	if (type != ET_CORE)
		return cw_fail(error, CW_NOT_A_DUMP, "not a dump: it is %s",
			       describe_elf_type(type));
	if (!count || !offset || offset > INT64_MAX ||
	    entry_size != (dump->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return cw_fail(error, CW_MALFORMED, "a core with no valid program headers");

	*ret = (struct header_table){ offset, offset + count * entry_size, entry_size,
				      count == PN_XNUM };
	if (ret->count_is_elsewhere)
		ret->end = sections > offset ? sections : UINT64_MAX;
	dump->arch = cw_arch_for_elf(dump->elf_machine, dump->word, dump->elf_flags);
	return true;
}

/* Returns the segment's type. */
static uint64_t parse_segment(const struct cw_dump *dump, struct cw_bytes bytes,
			      struct cw_core_segment *ret)
{
	struct cw_cursor cursor = cw_cursor_over(bytes, dump->big_endian);
	uint64_t type = cw_take(&cursor, 4);
	uint64_t flags = dump->word == 8 ? cw_take(&cursor, 4) : 0;

	ret->offset = cw_take(&cursor, dump->word);
	ret->range.start = cw_take(&cursor, dump->word);
	cw_take(&cursor, dump->word); /* physical address */
	ret->file_size = cw_take(&cursor, dump->word);
	uint64_t size = cw_take(&cursor, dump->word);
	if (dump->word == 4)
		flags = cw_take(&cursor, 4);
	ret->alignment = cw_take(&cursor, dump->word);

	size = CW_MIN(size, UINT64_MAX - ret->range.start);
	ret->range.end = ret->range.start + size;
	ret->file_size = CW_MIN(ret->file_size, UINT64_MAX - ret->offset);
	if (type == PT_LOAD)
		ret->file_size = CW_MIN(ret->file_size, size);
	ret->access = (flags & PF_R ? CW_READ : 0) | (flags & PF_W ? CW_WRITE : 0) |
		      (flags & PF_X ? CW_EXECUTE : 0);
	return type;
}

/*
 * With 65,535 segments or more, their number is in a section header at the far end of the file,
 * which a pipe has yet to reach and a cut core has lost. So the table ends where its data begins.
 */
static bool read_segments(struct cw_core *core, struct header_table table, struct cw_error *error)
{
	size_t count = 0;

	for (uint64_t at = table.offset; at + table.entry_size <= table.end;
	     at += table.entry_size) {
		uint8_t bytes[sizeof(Elf64_Phdr)];
		struct cw_core_segment segment;

		if (count++ > CW_MAX_MAPPINGS)
			return cw_fail(error, CW_UNSUPPORTED, "a core with more than %d segments",
				       CW_MAX_MAPPINGS);
		core->headers_cut = !cw_source_read_all(core->source, at, bytes, table.entry_size);
		if (core->headers_cut)
			break;

		uint64_t type = parse_segment(
			core->dump, (struct cw_bytes){ bytes, table.entry_size }, &segment);
		if (table.count_is_elsewhere && segment.file_size && segment.offset > at)
			table.end = CW_MIN(table.end, segment.offset);
		if (type == PT_LOAD)
			cw_vector_push(&core->loads, segment);
		else if (type == PT_NOTE)
			cw_vector_push(&core->notes, segment);
	}
	cw_vector_sort(&core->loads, cw_compare_keys);
	CW_EACH (load, core->loads)
		if (load->file_size && core->notes.count &&
		    load->offset < core->notes.items->offset)
			core->notes_come_last = true;
	return cw_check_memory(error);
}

/* Appends the part of `mapping` that lies after all earlier ones and before `limit`. */
static void append_mapping(struct cw_dump *dump, struct cw_mapping mapping, uint64_t limit)
{
	size_t count = dump->mappings.count;
	uint64_t covered = count ? dump->mappings.items[count - 1].range.end : 0;

	if (mapping.range.start < covered) {
		mapping.file_offset += mapping.path ? covered - mapping.range.start : 0;
		mapping.range.start = covered;
	}
	mapping.range.end = CW_MIN(mapping.range.end, limit);
	if (mapping.range.start < mapping.range.end)
		cw_vector_push(&dump->mappings, mapping);
}

/* gcore and `shrink` write a segment only where there are bytes, and align none to a page. */
static bool has_every_segment(const struct cw_core *core)
{
	return !core->headers_cut && !core->notes_come_last && core->loads.count &&
	       core->loads.items->alignment != 1;
}

/* Segments give the access and NT_FILE the paths. gcore writes no segment for untouched files. */
static void merge_mappings(struct cw_core *core)
{
	struct cw_dump *dump = core->dump;
	size_t next_file = 0;

	cw_vector_sort(&core->files, cw_compare_keys);
	CW_EACH (load, core->loads) {
		struct cw_mapping mapping = { .range = load->range, .access = load->access };

		for (; next_file < core->files.count; next_file++) {
			const struct cw_mapping *file = &core->files.items[next_file];
			append_mapping(dump, *file, load->range.start);
			if (cw_range_has(file->range, load->range.start)) {
				mapping.path = file->path;
				mapping.file_offset =
					file->file_offset + (load->range.start - file->range.start);
			}
			if (file->range.end > load->range.start)
				break;
		}
		append_mapping(dump, mapping, UINT64_MAX);
	}
	for (; next_file < core->files.count; next_file++)
		append_mapping(dump, core->files.items[next_file], UINT64_MAX);

	dump->mappings_complete =
		has_every_segment(core) && dump->mappings.count == core->loads.count;
}

static size_t count_lost_stacks(struct cw_core *core)
{
	struct cw_dump *dump = core->dump;
	size_t count = 0;

	CW_EACH (thread, dump->threads) {
		struct cw_range dumped;
		uint64_t sp;

		if (cw_thread_sp(dump, thread, &sp) && cw_dump_mapping_at(dump, sp) &&
		    !(cw_dump_next_range(dump, sp, &dumped) && cw_range_has(dumped, sp)))
			count++;
	}
	return count;
}

static uint64_t expected_size(const struct cw_core *core)
{
	uint64_t expected = 0;

	CW_EACH (load, core->loads)
		expected = CW_MAX(expected, load->file_size ? load->offset + load->file_size : 0);
	CW_EACH (note, core->notes)
		expected = CW_MAX(expected, note->offset + note->file_size);
	return expected;
}

static void tell_what_is_lost(struct cw_core *core, uint64_t lost_memory)
{
	struct cw_dump *dump = core->dump;

	if (!lost_memory && !core->headers_cut && !core->notes_cut)
		return;
	dump->truncated = true;
	cw_warn(&dump->warnings,
		"the core is truncated: it has %" PRIu64 " of %s%" PRIu64
		" bytes; check the core size limit and the free disk space",
		core->source->size, core->headers_cut ? "at least " : "", expected_size(core));

	if (core->notes_cut || core->headers_cut)
		cw_warn(&dump->warnings, "the core's notes are cut off: %s",
			dump->threads.count ? "some threads and file names may be missing"
					    : "every thread's registers are lost");
	size_t lost_stacks = count_lost_stacks(core);
	if (lost_stacks)
		cw_warn(&dump->warnings, "the part cut off held the stacks of %zu of %zu threads",
			lost_stacks, dump->threads.count);
}

/* The kernel's note has room only for the start. gcore's has the arguments that gdb was given. */
static void complete_cmdline(const struct cw_core *core)
{
	struct cw_dump *dump = core->dump;
	const char *noted = dump->cmdline ? dump->cmdline : "";
	/* The note ends with a NUL, and a space before that was trimmed. */
	bool fills_note = strlen(noted) >= CW_PRPSINFO_ARGUMENTS_SIZE - 2;

	if (dump->is_own || !(fills_note || core->notes_come_last))
		return;

	const char *whole = cw_cmdline_from_stack(dump);
	if (whole && (core->notes_come_last || cw_starts_with(whole, noted)))
		dump->cmdline = whole;
}

static bool read_parts(struct cw_core *core, struct cw_extents *memory, struct cw_error *error)
{
	struct cw_source *source = core->source;
	struct header_table table;

	if (!read_header(core, &table, error) || !read_segments(core, table, error))
		return false;
	/* The way to the notes then leads past all the memory, with no stack pointer to go by. */
	if (core->notes_come_last && source->plan)
		cw_core_plan(core);
	if (!cw_core_read_notes(core, error))
		return false;
	merge_mappings(core);
	if (core->own_record.data)
		cw_apply_own_record(core->dump, core->own_record);
	if (!core->notes_come_last && source->plan)
		cw_core_plan(core);
	if (!cw_check_memory(error))
		return false;
	if (source->finish)
		source->finish(source, expected_size(core));

	CW_EACH (load, core->loads)
		cw_extents_add(memory, load->range.start, load->file_size, load->offset);
	tell_what_is_lost(core, cw_extents_seal(memory));
	complete_cmdline(core);
	return true;
}

bool cw_read_core(struct cw_dump *dump, struct cw_extents *memory, struct cw_error *error)
{
	struct cw_core core = { .dump = dump, .source = memory->source };

	dump->format = CW_DUMP_CORE;
	bool done = read_parts(&core, memory, error);
	cw_vector_deinit(&core.loads);
	cw_vector_deinit(&core.notes);
	cw_vector_deinit(&core.files);
	return done;
}
