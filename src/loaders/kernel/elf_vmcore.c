#include "loaders/kernel/elf_vmcore.h"

#include "base/cursor.h"
#include "base/text_scan.h"
#include "dump/limits.h"

#include <elf.h>

struct header {
	uint8_t word;
	bool big_endian;
	uint16_t machine;
	uint64_t table, count, sections;
};

struct segment {
	struct cw_range physical; /* as far as the file is meant to hold it */
	uint64_t type, offset, address, alignment;
};

struct elf_vmcore {
	struct cw_container container;
	CW_VECTOR(struct segment) loads; /* sorted and disjoint */
	CW_VECTOR(struct virtual_range {
		struct cw_range range;
		uint64_t physical;
	})
	virtual_ranges; /* sorted */
};

static size_t segment_size(const struct header *header)
{
	return header->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

static bool parse_header(struct cw_bytes bytes, struct header *ret)
{
	if (bytes.size < sizeof(Elf64_Ehdr))
		return false;
	ret->word = bytes.data[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	ret->big_endian = bytes.data[EI_DATA] == ELFDATA2MSB;

	struct cw_cursor cursor = cw_cursor_over(bytes, ret->big_endian);
	uint64_t type = cw_take_at(&cursor, EI_NIDENT, 2);
	ret->machine = (uint16_t)cw_take(&cursor, 2);
	cw_take_bytes(&cursor, 4 + ret->word); /* version, entry */
	ret->table = cw_take(&cursor, ret->word);
	ret->sections = cw_take(&cursor, ret->word);
	cw_take_bytes(&cursor, 8); /* flags, and the sizes of this header and of a segment's */
	ret->count = cw_take(&cursor, 2);
	return type == ET_CORE && ret->table <= INT64_MAX;
}

static struct segment take_segment(struct cw_cursor *cursor, const struct header *header)
{
	struct segment segment = { .type = cw_take(cursor, 4) };

	cw_take_bytes(cursor, header->word == 8 ? 4 : 0); /* flags */
	segment.offset = cw_take(cursor, header->word) & INT64_MAX;
	segment.address = cw_take(cursor, header->word);

	uint64_t start = cw_take(cursor, header->word);
	segment.physical = cw_range_around(start, 0, cw_take(cursor, header->word) & INT64_MAX);
	cw_take_bytes(cursor, 8); /* the size in memory and, in 32 bits, the flags */
	segment.alignment = cw_take(cursor, header->word);
	return segment;
}

static bool has_kernel_note(struct cw_decoder *decoder, const struct header *header,
			    const struct segment *segment)
{
	uint64_t end = segment->offset + (segment->physical.end - segment->physical.start);
	struct cw_kernel_note note;

	if (end > CW_MAX_KERNEL_TABLE_SIZE)
		return false;

	struct cw_bytes head = cw_decoder_peek(decoder, (size_t)end);
	if (head.size <= segment->offset)
		return false;

	struct cw_bytes notes = { head.data + segment->offset,
				  (size_t)(CW_MIN(head.size, end) - segment->offset) };
	while (cw_take_kernel_note(&notes, header->big_endian, &note))
		if (cw_bytes_are(note.owner, "VMCOREINFO") || cw_bytes_are(note.owner, "QEMU"))
			return true;
	return false;
}

bool cw_is_elf_vmcore(struct cw_decoder *decoder)
{
	struct cw_bytes head = cw_decoder_peek(decoder, CW_HEAD_SIZE);
	struct header header;

	if (!parse_header(head, &header) || header.count < 2)
		return false;

	struct cw_cursor cursor = cw_cursor_over(head, header.big_endian);
	cw_cursor_seek(&cursor, header.table);
	struct segment notes = take_segment(&cursor, &header);
	struct segment load = take_segment(&cursor, &header);

	/* A process's segments have an alignment and no physical address. */
	if (cursor.failed || notes.type != PT_NOTE || load.type != PT_LOAD)
		return false;
	if (!load.alignment && load.physical.start)
		return true;
	return (!load.alignment || load.physical.start) &&
	       has_kernel_note(decoder, &header, &notes);
}

static bool read_page(struct cw_container *container, uint64_t address, uint8_t *page)
{
	const struct elf_vmcore *file = (struct elf_vmcore *)container;
	const struct segment *load = cw_vector_floor(&file->loads, address);

	return load && address < load->physical.end &&
	       load->physical.end - address >= CW_KERNEL_PAGE &&
	       cw_source_read_all(container->source,
				  load->offset + (address - load->physical.start), page,
				  CW_KERNEL_PAGE);
}

static bool translate(struct cw_container *container, uint64_t address, uint64_t *ret)
{
	const struct elf_vmcore *file = (struct elf_vmcore *)container;
	const struct virtual_range *found = cw_vector_floor(&file->virtual_ranges, address);

	if (!found || address >= found->range.end)
		return false;
	*ret = found->physical + (address - found->range.start);
	return true;
}

static bool next_page(struct cw_container *container, uint64_t address, uint64_t *ret)
{
	const struct elf_vmcore *file = (struct elf_vmcore *)container;
	struct cw_range range;

	if (!cw_next_range_among(file->loads.items, file->loads.count, sizeof(struct segment),
				 address, &range))
		return false;
	*ret = CW_MAX(address, (range.start + CW_KERNEL_PAGE - 1) & -(uint64_t)CW_KERNEL_PAGE);
	return true;
}

static void destroy(struct cw_container *container)
{
	struct elf_vmcore *file = (struct elf_vmcore *)container;

	cw_vector_deinit(&file->loads);
	cw_vector_deinit(&file->virtual_ranges);
	free(file);
}

/* kdump lists the kernel's image twice: on its own, and within the rest of memory. */
static void resolve_overlaps(struct elf_vmcore *file)
{
	uint64_t covered = 0;
	size_t kept = 0;

	cw_vector_sort(&file->loads, cw_compare_keys);
	CW_EACH (load, file->loads) {
		if (load->physical.end <= CW_MAX(covered, load->physical.start))
			continue;
		if (load->physical.start < covered) {
			load->offset += covered - load->physical.start;
			load->physical.start = covered;
		}
		covered = load->physical.end;
		file->loads.items[kept++] = *load;
	}
	file->loads.count = kept;
}

static void add_load(struct elf_vmcore *file, struct cw_dump *dump, struct segment load)
{
	uint64_t file_size = file->container.source->size;
	uint64_t size = load.physical.end - load.physical.start;
	uint64_t present = CW_MIN(size, file_size - CW_MIN(file_size, load.offset));

	dump->truncated |= present < size;
	load.physical.end = load.physical.start + present;
	cw_vector_push(&file->loads, load);
	cw_vector_push(&file->virtual_ranges,
		       (struct virtual_range){ cw_range_around(load.address, 0, present),
					       load.physical.start });
}

static bool read_segments(struct elf_vmcore *file, struct cw_dump *dump, struct header *header,
			  struct cw_error *error)
{
	struct cw_source *source = file->container.source;
	uint8_t bytes[sizeof(Elf64_Phdr)];

	/* The real count then is in the first section's header. */
	if (header->count == PN_XNUM && header->sections <= INT64_MAX &&
	    cw_source_read_all(source, header->sections + (header->word == 8 ? 44 : 28), bytes, 4))
		header->count = cw_load(bytes, 4, header->big_endian);
	if (header->count > CW_MAX_MAPPINGS)
		return cw_fail(error, CW_UNSUPPORTED, "a kernel's dump with more than %d segments",
			       CW_MAX_MAPPINGS);
	for (uint64_t i = 0; i < header->count; i++) {
		struct cw_bytes entry = { bytes, segment_size(header) };
		struct cw_cursor cursor = cw_cursor_over(entry, header->big_endian);

		if (!cw_source_read_all(source, header->table + i * entry.size, bytes, entry.size))
			return cw_fail(error, CW_MALFORMED,
				       "a kernel's dump, cut off in its headers");

		struct segment segment = take_segment(&cursor, header);
		struct cw_range offsets = cw_range_around(
			segment.offset, 0, segment.physical.end - segment.physical.start);
		if (segment.type == PT_LOAD)
			add_load(file, dump, segment);
		else if (segment.type == PT_NOTE && !file->container.notes.data &&
			 !cw_container_read_notes(&file->container, dump, offsets, error))
			return false;
	}
	resolve_overlaps(file);
	cw_vector_sort(&file->virtual_ranges, cw_compare_keys);
	return cw_check_memory(error);
}

bool cw_open_elf_vmcore(struct cw_dump *dump, struct cw_source *source, struct cw_container **ret,
			struct cw_error *error)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct cw_bytes head = { bytes, source->read(source, 0, bytes, sizeof(bytes)) };
	struct header header;

	if (!parse_header(head, &header))
		return cw_fail(error, CW_MALFORMED, "a kernel's dump with a damaged ELF header");
	dump->word = header.word;
	dump->big_endian = header.big_endian;
	dump->elf_machine = header.machine;

	struct elf_vmcore *file = cw_alloc(1, sizeof(*file));
	if (!file)
		return cw_fail_memory(error);
	file->container = (struct cw_container){ read_page, translate, next_page, destroy, source };
	if (!read_segments(file, dump, &header, error)) {
		destroy(&file->container);
		return false;
	}
	*ret = &file->container;
	return true;
}
