#include "modules/find/dumped_image.h"

enum {
	MAX_IMAGE_SIZE = 1 << 30
};

struct image {
	struct cw_space *space;
	const struct cw_module *module;
	uint8_t *bytes;
	uint64_t size;
	CW_VECTOR(struct cw_range) known; /* file offsets */
};

static bool is_dumped(struct cw_dump *dump, uint64_t address, uint64_t size)
{
	struct cw_range range;

	for (uint64_t at = address; at - address < size; at = range.end)
		if (!cw_dump_next_range(dump, at, &range) || !cw_range_has(range, at))
			return false;
	return true;
}

bool cw_image_is_dumped(struct cw_space *space, const struct cw_module *module)
{
	bool has_code = false;

	if (!module->files->dumped)
		return false;
	CW_EACH (segment, module->files->dumped->segments) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		if (!is_dumped(space->dump, segment->address + module->bias, segment->file_size))
			return false;
		has_code = true;
	}
	return has_code;
}

/*
 * The bytes of the file that a segment brought into memory. A read-only one brings whole pages,
 * and the vDSO its whole mapping, which is how section headers may come to be dumped.
 */
static struct cw_range mapped_offsets(const struct image *image, const struct cw_segment *segment)
{
	const struct cw_space *space = image->space;
	struct cw_range offsets = { segment->offset, segment->offset + segment->file_size };
	const struct cw_mapping *mapping =
		cw_dump_mapping_at(space->dump, image->module->range.start);

	if (segment->type != PT_LOAD || !segment->file_size || offsets.end > MAX_IMAGE_SIZE)
		return (struct cw_range){ 0 };
	if ((segment->flags & PF_W) || segment->memory_size > segment->file_size)
		return offsets;
	offsets.end = cw_page_start(space, offsets.end - 1) + space->private->page_size;
	if (image->module->is_vdso && !segment->offset) {
		uint64_t end = mapping ? mapping->range.end : image->module->range.end;
		uint64_t size = CW_MIN(end - image->module->range.start, MAX_IMAGE_SIZE);
		offsets.end = CW_MAX(offsets.end, size);
	}
	return offsets;
}

static bool copy_segment(struct image *image, const struct cw_segment *segment)
{
	struct cw_range offsets = mapped_offsets(image, segment);
	size_t got = cw_dump_read(image->space->dump, segment->address + image->module->bias,
				  image->bytes + offsets.start, offsets.end - offsets.start);

	offsets.end = offsets.start + got;
	return !got || cw_vector_push(&image->known, offsets);
}

/* How many bytes from `offset` on are known. */
static uint64_t known_size(const struct image *image, uint64_t offset)
{
	uint64_t end = offset;

	CW_EACH (range, image->known)
		if (cw_range_has(*range, end))
			end = range->end;
	return end - offset;
}

static bool has_section_headers(const struct image *image)
{
	const struct cw_elf_table *table = &image->module->files->dumped->section_table;

	return table->count &&
	       known_size(image, table->offset) >= (uint64_t)table->count * table->entry_size;
}

static bool fill(struct image *image)
{
	const struct cw_elf_file *headers = image->module->files->dumped;

	CW_EACH (segment, headers->segments) {
		uint64_t end = mapped_offsets(image, segment).end;
		image->size = CW_MAX(image->size, end);
	}
	image->size = CW_MAX(image->size, sizeof(Elf64_Ehdr));
	image->bytes = cw_alloc(1, (size_t)image->size);
	if (!image->bytes)
		return false;
	CW_EACH (segment, headers->segments)
		if (!copy_segment(image, segment))
			return false;
	cw_vector_sort(&image->known, cw_compare_keys);
	if (!has_section_headers(image))
		cw_elf_drop_sections(image->bytes);
	return true;
}

static void hide_unknown_bytes(const struct image *image, struct cw_elf_file *file)
{
	CW_EACH (segment, file->segments)
		segment->file_size = CW_MIN(segment->file_size, known_size(image, segment->offset));
	CW_EACH (section, file->sections)
		if (known_size(image, section->offset) < section->unfetched.size)
			section->unfetched = (struct cw_bytes){ 0 };
}

struct cw_elf_file *cw_image_rebuild(struct cw_space *space, const struct cw_module *module)
{
	struct image image = { .space = space, .module = module };
	struct cw_elf_file *file = NULL;

	if (!fill(&image))
		free(image.bytes);
	else if (cw_elf_file_adopt(image.bytes, (size_t)image.size, &file, NULL))
		hide_unknown_bytes(&image, file);
	cw_vector_deinit(&image.known);
	return file;
}
