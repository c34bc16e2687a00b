#include "modules/layout.h"

#include "modules/dynamic.h"

#include <jansson.h>

static size_t read_dumped(const struct cw_elf_source *source, uint64_t position, void *buffer,
			  size_t size)
{
	return cw_dump_read(source->context, source->base + position, buffer, size);
}

bool cw_is_loadable(const struct cw_space *space, const struct cw_elf_file *file)
{
	const struct cw_dump *dump = space->dump;

	/* The machine is not compared: some have two numbers, and minidumps name only a family. */
	return (file->type == ET_EXEC || file->type == ET_DYN) && cw_elf_extent(file).end &&
	       file->big_endian == dump->big_endian &&
	       (file->word == dump->word || dump->format == CW_DUMP_MINIDUMP);
}

static struct cw_bytes copy_bytes(struct cw_arena *arena, struct cw_bytes bytes)
{
	const uint8_t *copy = bytes.size ? cw_arena_copy(arena, bytes.data, bytes.size, 1) : NULL;

	return (struct cw_bytes){ copy, copy ? bytes.size : 0 };
}

static const struct cw_elf_file *copy_headers(struct cw_arena *arena,
					      const struct cw_elf_file *file)
{
	struct cw_elf_file *copy = cw_arena_copy(arena, file, 1, sizeof(*file));

	if (!copy)
		return NULL;
	copy->arena = (struct cw_arena){ 0 };
	copy->path = NULL;
	copy->fd = -1;
	copy->view = NULL;
	copy->elf = NULL;
	copy->records = NULL;
	copy->dynamic = NULL;
	copy->image = (struct cw_bytes){ 0 };
	copy->sections.items = NULL;
	copy->sections.count = 0;
	copy->build_id = copy_bytes(arena, file->build_id);
	copy->toolchain_id = copy_bytes(arena, file->toolchain_id);
	copy->package_note = copy_bytes(arena, file->package_note);
	copy->segments.items = cw_arena_copy(arena, file->segments.items, file->segments.count,
					     sizeof(struct cw_segment));
	return copy->segments.items ? copy : NULL;
}

const struct cw_elf_file *cw_dumped_headers(struct cw_space *space, uint64_t address)
{
	struct cw_elf_source source = { read_dumped, space->dump, address, .loaded = true };
	struct cw_arena *arena = &space->private->arena;
	const struct cw_elf_file *kept = NULL;
	struct cw_elf_file file = { 0 };

	if (cw_elf_read_headers(&source, &file, NULL) && cw_is_loadable(space, &file))
		kept = copy_headers(arena, &file);
	cw_arena_deinit(&file.arena);
	return kept;
}

uint64_t cw_dumped_dynamic_value(const struct cw_space *space, const struct cw_module *module,
				 uint64_t tag)
{
	const struct cw_elf_file *headers = module->files->dumped;
	const struct cw_segment *dynamic = headers ? cw_elf_segment(headers, PT_DYNAMIC) : NULL;

	if (!dynamic)
		return 0;
	return cw_dynamic_find(
		(struct cw_dynamic_walk){ space->dump, dynamic->address + module->bias }, tag);
}

const char *cw_dumped_soname(struct cw_space *space, const struct cw_module *module)
{
	uint64_t name = cw_dumped_dynamic_value(space, module, DT_SONAME);
	uint64_t strings = cw_dumped_dynamic_value(space, module, DT_STRTAB);
	char text[NAME_MAX + 1];

	if (!cw_range_has(module->range, strings))
		strings += module->bias;

	size_t size = name ? cw_dump_read(space->dump, strings + name, text, sizeof(text)) : 0;
	return size && memchr(text, 0, size) ? cw_arena_strdup(&space->private->arena, text) : NULL;
}

uint64_t cw_bias_at(const struct cw_space *space, const struct cw_elf_file *file, uint64_t start)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(space->dump, start);
	bool is_code = mapping && mapping->range.start == start &&
		       (mapping->access & (CW_EXECUTE | CW_ACCESS_UNKNOWN));
	uint64_t offset = is_code && !file->start ? mapping->file_offset : 0;

	/* Older minidump writers begin a module at its code, and not at its header. */
	CW_EACH (segment, file->segments)
		if (offset && segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    cw_page_start(space, segment->offset) == offset)
			return start - cw_page_start(space, segment->address);
	return start - cw_page_start(space, cw_elf_extent(file).start);
}

struct cw_range cw_loaded_range(const struct cw_space *space, const struct cw_elf_file *file,
				uint64_t bias)
{
	struct cw_range extent = cw_elf_extent(file);
	uint64_t last_page = cw_page_start(space, extent.end - 1 + bias);

	return (struct cw_range){ cw_page_start(space, extent.start + bias),
				  last_page + space->private->page_size };
}

static uint64_t offset_at(const struct cw_mapping *mapping, uint64_t address)
{
	return mapping->file_offset + (address - mapping->range.start);
}

static bool may_hold_code(const struct cw_dump *dump, uint64_t address)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, address);

	return mapping ? mapping->access & (CW_EXECUTE | CW_ACCESS_UNKNOWN)
		       : !dump->mappings_complete;
}

/* `first` is the mapping of the file's first segment, or NULL. */
static bool segment_fits(const struct cw_dump *dump, const struct cw_mapping *first,
			 const struct cw_segment *segment, uint64_t address, uint64_t shift)
{
	const struct cw_mapping *mapping = cw_dump_mapping_at(dump, address);
	bool is_code = segment->flags & PF_X;

	/* Either end will do, since a program may change the access of some of its pages. */
	if (is_code && !(segment->flags & PF_W) && !may_hold_code(dump, address) &&
	    !may_hold_code(dump, address + segment->memory_size - 1))
		return false;
	if (!segment->file_size || !cw_maps_file(first) || !cw_maps_file(mapping))
		return true;
	/* Code may have been moved to huge pages, which have a file of their own. */
	if (strcmp(mapping->path, first->path) != 0)
		return is_code && (mapping->access & CW_EXECUTE);
	/* A packer may give each segment a memfd of its own, all of one name. */
	if (mapping != first && !mapping->file_offset && cw_starts_with(mapping->path, "/memfd:"))
		return true;
	return offset_at(mapping, address) - shift == segment->offset;
}

bool cw_fits_mappings(const struct cw_space *space, const struct cw_elf_file *file, uint64_t bias)
{
	const struct cw_dump *dump = space->dump;
	const struct cw_segment *lowest = cw_elf_segment(file, PT_LOAD);

	if (!lowest || (file->type == ET_EXEC && bias))
		return false;

	const struct cw_mapping *first = cw_dump_mapping_at(dump, lowest->address + bias);
	/* A library may be loaded from the middle of an archive. */
	uint64_t shift = first ? offset_at(first, lowest->address + bias) - lowest->offset : 0;
	CW_EACH (segment, file->segments) {
		uint64_t address = segment->address + bias;
		if (segment->type != PT_LOAD || !segment->memory_size)
			continue;
		if (!segment_fits(dump, first, segment, address, shift))
			return false;
		/* A file that was mapped whole, as data, has its writable part in that mapping. */
		if (cw_maps_file(first) && !(first->access & CW_WRITE) && (segment->flags & PF_W) &&
		    !(lowest->flags & PF_W) && cw_range_has(first->range, address))
			return false;
	}
	return true;
}

bool cw_is_mapped_exactly(const struct cw_space *space, const struct cw_elf_file *file,
			  uint64_t bias)
{
	const struct cw_mapping *first = NULL, *last = NULL;

	CW_EACH (segment, file->segments) {
		if (segment->type != PT_LOAD || !segment->file_size)
			continue;
		last = cw_dump_mapping_at(space->dump, segment->address + bias);
		first = first ? first : last;
		if (!cw_maps_file(last) || strcmp(last->path, first->path) != 0 ||
		    offset_at(last, segment->address + bias) != segment->offset)
			return false;
	}
	return first != last && (file->type != ET_EXEC || !bias);
}

static void read_package(struct cw_arena *arena, struct cw_module *module, struct cw_bytes note)
{
	const char *text = (const char *)note.data;
	json_t *package = json_loadb(text, strnlen(text, note.size), 0, NULL);

	module->package =
		cw_arena_strdup(arena, json_string_value(json_object_get(package, "name")));
	module->version =
		cw_arena_strdup(arena, json_string_value(json_object_get(package, "version")));
	json_decref(package);
}

void cw_module_learn(struct cw_space *space, struct cw_module *module,
		     const struct cw_elf_file *file)
{
	struct cw_module_files *files = module->files;
	struct cw_arena *arena = &space->private->arena;

	if (!module->package && file->package_note.size)
		read_package(arena, module, file->package_note);
	if (module->build_id_is_prefix && file->build_id.size) {
		module->build_id = copy_bytes(arena, file->build_id);
		module->build_id_is_prefix = false;
	}
	if (files->layout || !cw_elf_extent(file).end)
		return;
	files->layout = file == files->dumped ? file : copy_headers(arena, file);
	if (!files->placed)
		module->bias =
			file->type == ET_EXEC ? 0 : cw_bias_at(space, file, module->range.start);
	files->placed = true;
}
