#include "modules/elf_headers.h"

#include "base/memory.h"
#include "base/vector.h"
#include "modules/toolchain_notes.h"

#include <errno.h>

enum {
	MAX_SEGMENTS = 1024,
	MAX_NOTE_SEGMENTS = 8,
	MAX_NOTE_BYTES = 4096,
	MAX_BUILD_ID = 128,
};

#define NOTE_PACKAGE 0xcafe1a7e

/*
 * libelf cannot read from a dump or from the middle of an archive. It gets an excerpt instead: the
 * ELF header, the program headers right after it, and then the notes.
 */
struct excerpt {
	const struct cw_elf_source *source;
	Elf *elf;
	uint8_t *bytes;
	size_t size; /* so far */
};

Elf *cw_elf_begin(const void *image, size_t size)
{
	elf_version(EV_CURRENT);
	errno = 0;

	Elf *elf = elf_memory((char *)image, size);
	if (!elf && errno == ENOMEM)
		cw_note_out_of_memory();
	return elf;
}

void cw_elf_drop_sections(uint8_t *header)
{
	bool wide = header[EI_CLASS] == ELFCLASS64;

	memset(header + (wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)), 0,
	       wide ? sizeof(Elf64_Off) : sizeof(Elf32_Off));
	memset(header + (wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), 0,
	       2 * sizeof(Elf32_Half));
}

static bool read_header(uint8_t *bytes, size_t size, struct cw_elf_file *file)
{
	Elf *elf = cw_elf_begin(bytes, size);
	GElf_Ehdr header;
	bool is_read = gelf_getehdr(elf, &header);

	elf_end(elf);
	if (!is_read)
		return false;
	file->word = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	file->type = header.e_type;
	file->machine = header.e_machine;
	file->entry = header.e_entry;
	file->flags = header.e_flags;
	file->segment_table =
		(struct cw_elf_table){ header.e_phoff, header.e_phentsize, header.e_phnum };
	file->section_table =
		(struct cw_elf_table){ header.e_shoff, header.e_shentsize, header.e_shnum };
	return true;
}

static size_t append(struct excerpt *excerpt, uint64_t position, size_t size)
{
	size = excerpt->source->read(excerpt->source, position, excerpt->bytes + excerpt->size,
				     size);
	excerpt->size += size;
	return size;
}

static bool read_segments(struct excerpt *excerpt, struct cw_elf_file *file)
{
	const struct cw_elf_table *table = &file->segment_table;
	size_t size = (size_t)table->entry_size * table->count;
	GElf_Ehdr header;
	GElf_Phdr stored;

	if (!gelf_getehdr(excerpt->elf, &header) ||
	    table->entry_size != gelf_fsize(excerpt->elf, ELF_T_PHDR, 1, EV_CURRENT))
		return false;
	header.e_phoff = excerpt->size;
	if (!gelf_update_ehdr(excerpt->elf, &header) ||
	    append(excerpt, table->offset, size) != size)
		return false;

	struct cw_segment *segments = CW_NEW(&file->arena, struct cw_segment, table->count);
	for (int i = 0; i < table->count; i++) {
		if (!segments || !gelf_getphdr(excerpt->elf, i, &stored))
			return cw_note_out_of_memory();
		segments[i] = (struct cw_segment){
			.type = stored.p_type,
			.flags = stored.p_flags,
			.offset = stored.p_offset,
			.address = stored.p_vaddr,
			.file_size = CW_MIN(stored.p_filesz, UINT64_MAX - stored.p_offset),
			.memory_size = CW_MIN(stored.p_memsz, UINT64_MAX - stored.p_vaddr),
		};
	}
	file->segments.items = segments;
	file->segments.count = table->count;
	return true;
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

void cw_elf_take_notes(struct cw_elf_file *file, Elf_Data *notes)
{
	size_t name_at, data_at;
	GElf_Nhdr note;

	for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name_at, &data_at));) {
		struct cw_bytes name = { (uint8_t *)notes->d_buf + name_at, note.n_namesz };
		struct cw_bytes data = { (uint8_t *)notes->d_buf + data_at, note.n_descsz };
		uint32_t type = note.n_type;

		/* Zeros only reserve the room for an id, and are the same in every build. */
		if (type == NT_GNU_BUILD_ID && is_owner(name, "GNU") && !file->build_id.size &&
		    data.size <= MAX_BUILD_ID && !cw_is_blank(data))
			file->build_id = keep(file, data);
		for (size_t i = 0; i < CW_COUNT(cw_toolchain_notes) && !file->toolchain_id.size;
		     i++) {
			if (type != cw_toolchain_notes[i].type ||
			    !is_owner(name, cw_toolchain_notes[i].owner))
				continue;
			file->toolchain_note = &cw_toolchain_notes[i];
			file->toolchain_id = keep(file, data);
		}
		if (type == NOTE_PACKAGE && is_owner(name, "FDO") && !file->package_note.size)
			file->package_note = keep(file, data);
	}
}

static void read_notes(struct excerpt *excerpt, struct cw_elf_file *file)
{
	const struct cw_segment *first = cw_elf_segment(file, PT_LOAD);
	uint64_t base = first ? first->address - first->offset : 0;
	unsigned budget = MAX_NOTE_SEGMENTS;

	CW_EACH (segment, file->segments) {
		if (segment->type != PT_NOTE)
			continue;
		if (!budget--)
			return;

		size_t start = excerpt->size;
		size_t size =
			append(excerpt,
			       excerpt->source->loaded ? segment->address - base : segment->offset,
			       (size_t)CW_MIN(segment->file_size, MAX_NOTE_BYTES));
		/* libelf wants the padding after the last note, which a linker may leave out. */
		while (excerpt->size % 4)
			excerpt->bytes[excerpt->size++] = 0;
		if (size == segment->file_size)
			size = excerpt->size - start;
		if (size)
			cw_elf_take_notes(file, elf_getdata_rawchunk(excerpt->elf, (int64_t)start,
								     size, ELF_T_NHDR));
	}
}

static bool read_excerpt(const struct cw_elf_source *source, const uint8_t *header,
			 struct cw_elf_file *file)
{
	size_t room = sizeof(Elf64_Ehdr) + file->segment_table.count * sizeof(Elf64_Phdr) +
		      (size_t)MAX_NOTE_SEGMENTS * MAX_NOTE_BYTES;
	struct excerpt excerpt = { source, .bytes = malloc(room), .size = sizeof(Elf64_Ehdr) };

	if (!excerpt.bytes)
		return cw_note_out_of_memory();
	cw_elf_drop_sections(memcpy(excerpt.bytes, header, excerpt.size));
	excerpt.elf = cw_elf_begin(excerpt.bytes, room);

	bool is_read = read_segments(&excerpt, file);
	if (is_read)
		read_notes(&excerpt, file);
	elf_end(excerpt.elf);
	free(excerpt.bytes);
	return is_read;
}

bool cw_elf_read_headers(const struct cw_elf_source *source, struct cw_elf_file *file,
			 struct cw_error *error)
{
	_Alignas(Elf64_Ehdr) uint8_t header[sizeof(Elf64_Ehdr)] = { 0 };
	size_t size = source->read(source, 0, header, sizeof(header));

	if (size < EI_NIDENT || memcmp(header, ELFMAG, SELFMAG) != 0)
		return cw_fail(error, CW_MALFORMED, "not an ELF file");
	header[EI_VERSION] = EV_CURRENT; /* libelf insists on it, and the kernel does not */
	if (!read_header(header, size, file))
		return cw_out_of_memory()
			       ? cw_fail_memory(error)
			       : cw_fail(error, CW_MALFORMED, "its ELF header is damaged");
	if (file->type == ET_CORE)
		return cw_fail(error, CW_USAGE, "a core dump, not a program or library");

	size_t count = file->segment_table.count;
	bool is_read = !count || (count <= MAX_SEGMENTS && read_excerpt(source, header, file));
	if (cw_out_of_memory())
		return cw_fail_memory(error);
	return is_read ||
	       cw_fail(error, CW_MALFORMED, "its program headers are damaged or cut off");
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

const struct cw_segment *cw_elf_segment(const struct cw_elf_file *file, uint32_t type)
{
	CW_EACH (segment, file->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

const struct cw_segment *cw_elf_segment_at(const struct cw_elf_file *file, uint64_t address)
{
	CW_EACH (segment, file->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}
