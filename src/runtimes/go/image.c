#include "runtimes/go/image.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/vector.h"

enum {
	HEADER_SIZE = 8, /* magic, two zeros, instruction size, pointer size */
	MAX_CANDIDATES = 64,
};

static const uint32_t magics[] = {
	[CW_GO_1_2] = 0xfffffffb,
	[CW_GO_1_16] = 0xfffffffa,
	[CW_GO_1_18] = 0xfffffff0,
	[CW_GO_1_20] = 0xfffffff1,
};

struct cw_bytes cw_go_image_bytes(const struct cw_go_image *image, uint64_t address)
{
	struct cw_bytes bytes = cw_elf_bytes_at(image->file, address);

	if (image->relocated && bytes.size)
		bytes.data = image->relocated + (bytes.data - image->file->image.data);
	return bytes;
}

uint64_t cw_go_image_word(const struct cw_go_image *image, uint64_t address, size_t index)
{
	const struct cw_elf_file *file = image->file;
	struct cw_cursor words =
		cw_cursor_over(cw_go_image_bytes(image, address), file->big_endian);

	return cw_take_at(&words, (uint64_t)index * file->word, file->word);
}

static bool accept_header(struct cw_go_image *image, uint64_t address)
{
	struct cw_cursor header =
		cw_cursor_over(cw_go_image_bytes(image, address), image->file->big_endian);
	uint64_t magic = cw_take(&header, 4);
	uint64_t padding = cw_take(&header, 2);
	uint64_t quantum = cw_take(&header, 1);
	uint64_t word = cw_take(&header, 1);
	uint64_t functions = cw_take(&header, image->file->word);

	if (padding || word != image->file->word || (quantum != 1 && quantum != 2 && quantum != 4))
		return false;
	if (!functions || functions > cw_cursor_left(&header) / 8)
		return false;
	for (size_t format = 0; format < CW_COUNT(magics); format++) {
		if (magic == magics[format]) {
			image->format = (enum cw_go_format)format;
			image->table = address;
			return true;
		}
	}
	return false;
}

/* The module's record starts with a pointer to the table, and soon has one to a part of it. */
static bool accept_module_data(struct cw_go_image *image, uint64_t address)
{
	uint64_t fields = image->table + HEADER_SIZE;
	uint64_t expected = fields + image->file->word;
	size_t index = 3;

	if (image->format != CW_GO_1_2) {
		size_t names = image->format == CW_GO_1_16 ? 2 : 3;
		expected = image->table + cw_go_image_word(image, fields, names);
		index = 1;
	}
	if (cw_go_image_word(image, address, index) != expected)
		return false;
	image->module_data = address;
	return true;
}

static bool search_module_data(struct cw_go_image *image, uint64_t address, uint64_t size)
{
	struct cw_bytes bytes = cw_go_image_bytes(image, address);
	size_t word = image->file->word;
	uint8_t pointer[8];

	bytes.size = (size_t)CW_MIN(bytes.size, size);
	cw_store(pointer, word, image->file->big_endian, image->table);
	for (size_t at = 0; at < bytes.size; at++) {
		const uint8_t *found = memmem(bytes.data + at, bytes.size - at, pointer, word);
		if (!found)
			break;
		at = (size_t)(found - bytes.data);
		if (accept_module_data(image, address + at))
			return true;
	}
	return false;
}

static bool find_module_data(struct cw_go_image *image)
{
	static const char *const likely[] = { ".go.module", ".noptrdata" };

	for (size_t i = 0; i < CW_COUNT(likely); i++) {
		const struct cw_section *section = cw_elf_section(image->file, likely[i]);
		if (section && search_module_data(image, section->address, section->size))
			return true;
	}
	CW_EACH (segment, image->file->segments)
		if (segment->type == PT_LOAD && (segment->flags & PF_W) &&
		    search_module_data(image, segment->address, segment->file_size))
			return true;
	return false;
}

static void apply_relocations(struct cw_go_image *image, struct cw_bytes relocations)
{
	const struct cw_elf_file *file = image->file;
	struct cw_cursor cursor = cw_cursor_over(relocations, file->big_endian);

	while (cw_cursor_left(&cursor)) {
		struct cw_bytes place = cw_elf_bytes_at(file, cw_take(&cursor, file->word));
		uint64_t info = cw_take(&cursor, file->word);
		uint64_t addend = cw_take(&cursor, file->word);
		bool has_symbol = file->word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);

		if (!cursor.failed && !has_symbol && place.size >= file->word)
			cw_store(image->relocated + (place.data - file->image.data), file->word,
				 file->big_endian, addend);
	}
}

/* Some linkers keep the pointers of position-independent code in the relocations alone. */
static bool relocate(struct cw_go_image *image)
{
	const struct cw_elf_file *file = image->file;

	if (image->relocated || file->type != ET_DYN || !cw_elf_bytes(file, 0, file->size).size)
		return false;
	image->relocated = cw_alloc(file->image.size, 1);
	if (!image->relocated)
		return false;
	memcpy(image->relocated, file->image.data, file->image.size);
	CW_EACH (section, file->sections)
		if (section->type == SHT_RELA && (section->flags & SHF_ALLOC))
			apply_relocations(image, cw_section_bytes(section));
	return true;
}

static bool confirm(struct cw_go_image *image)
{
	return find_module_data(image) || (relocate(image) && find_module_data(image));
}

/* Only the module's record tells the table from data that looks like one. */
static bool search_table(struct cw_go_image *image, uint64_t address, uint64_t size)
{
	struct cw_bytes bytes = cw_elf_bytes_at(image->file, address);
	unsigned budget = MAX_CANDIDATES;

	bytes.size = (size_t)CW_MIN(bytes.size, size);
	for (size_t at = -address % 4; at + HEADER_SIZE <= bytes.size && budget; at += 4) {
		if (cw_load(bytes.data + at, 4, image->file->big_endian) >> 4 != magics[0] >> 4 ||
		    !accept_header(image, address + at))
			continue;
		if (confirm(image))
			return true;
		budget--;
	}
	return false;
}

static bool find_table(struct cw_go_image *image)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab" };
	const struct cw_elf_file *file = image->file;

	for (size_t i = 0; i < CW_COUNT(names); i++) {
		const struct cw_section *section = cw_elf_section(file, names[i]);
		if (section && accept_header(image, section->address)) {
			confirm(image);
			return true;
		}
	}

	/* An external linker merges the table into another section. */
	if (!cw_elf_section(file, ".noptrdata") && !file->toolchain_id.size)
		return false;
	const struct cw_section *merged = cw_elf_section(file, ".data.rel.ro");
	if (merged && search_table(image, merged->address, merged->size))
		return true;
	CW_EACH (segment, file->segments)
		if (segment->type == PT_LOAD &&
		    search_table(image, segment->address, segment->file_size))
			return true;
	return false;
}

bool cw_go_image_open(const struct cw_elf_file *file, struct cw_go_image *ret)
{
	struct cw_go_image image = { .file = file };

	if (!find_table(&image)) {
		cw_go_image_close(&image);
		return false;
	}
	*ret = image;
	return true;
}

void cw_go_image_close(struct cw_go_image *image)
{
	free(image->relocated);
	image->relocated = NULL;
}
