#include "runtimes/jit/gdb_interface.h"

#include "base/map.h"
#include "base/text_scan.h"

enum {
	INTERFACE_VERSION = 1,
	/* The descriptor: a version and an action of 4 bytes each, then these words. */
	DESCRIPTOR_HEADER_SIZE = 8,
	DESCRIPTOR_FIRST_ENTRY = 1,
	/* An entry, in words. Its size has 8 bytes on every target. */
	ENTRY_NEXT = 0,
	ENTRY_IMAGE = 2,
	ENTRY_SIZE = 3,
};

enum {
	MAX_OBJECTS = 1 << 18,
	MAX_OBJECT_SIZE = 64 << 20,
	MAX_TOTAL_SIZE = 1 << 30,
};

static const char descriptor_name[] = "__jit_debug_descriptor";

static struct cw_elf_file *open_image(struct cw_dump *dump, struct cw_range range)
{
	size_t size = (size_t)(range.end - range.start);
	uint8_t *image = cw_alloc(size, 1);
	struct cw_elf_file *file = NULL;

	if (image && cw_dump_read(dump, range.start, image, size) == size)
		return cw_elf_file_adopt(image, size, &file, NULL) ? file : NULL;
	free(image);
	return NULL;
}

static struct cw_range loaded_range(const struct cw_section *section)
{
	return section && section->address ? cw_range_around(section->address, 0, section->size)
					   : (struct cw_range){ 0 };
}

/* The compiler writes each section's address into its header. */
static void add_sections(struct cw_dump *dump, struct cw_range image,
			 struct cw_jit_objects *objects)
{
	bool recording = dump->recording;

	/* A shrunk dump needs only the objects that are on a stack, which are read again. */
	dump->recording = false;
	struct cw_elf_file *file = open_image(dump, image);
	dump->recording = recording;
	if (!file)
		return;

	struct cw_range eh_frame = loaded_range(cw_elf_section(file, ".eh_frame"));
	CW_EACH (section, file->sections)
		if ((section->flags & SHF_EXECINSTR) && section->address && section->size)
			(void)cw_vector_push(
				&objects->list,
				(struct cw_jit_object){ loaded_range(section), image, eh_frame });
	cw_elf_file_close(file);
}

/* 32-bit targets differ in whether they align it, and the padding holds anything. */
static uint64_t image_size(struct cw_dump *dump, uint64_t entry)
{
	uint64_t at = (uint64_t)ENTRY_SIZE * dump->word, size = 0;

	if (dump->elf_machine != EM_386 && dump->elf_machine != EM_68K)
		at += at % 8;
	cw_dump_read_number(dump, entry + at, 8, &size);
	return size;
}

static void read_list(struct cw_space *space, uint64_t descriptor, struct cw_jit_objects *objects)
{
	struct cw_dump *dump = space->dump;
	uint64_t version = 0, bytes_left = MAX_TOTAL_SIZE;
	struct cw_map seen = { 0 };

	if (!cw_dump_read_number(dump, descriptor, 4, &version) || version != INTERFACE_VERSION)
		return;
	for (uint64_t entry = cw_dump_word_at(dump, descriptor + DESCRIPTOR_HEADER_SIZE,
					      DESCRIPTOR_FIRST_ENTRY);
	     entry && !cw_map_get(&seen, entry) && cw_map_put(&seen, entry, objects);
	     entry = cw_dump_word_at(dump, entry, ENTRY_NEXT)) {
		uint64_t image = cw_dump_word_at(dump, entry, ENTRY_IMAGE);
		uint64_t size = image_size(dump, entry);

		if (size > MAX_OBJECT_SIZE)
			continue;
		if (size > bytes_left || seen.count > MAX_OBJECTS) {
			cw_warn(&space->warnings, "only the first %zu objects of JIT code are read",
				seen.count - 1);
			break;
		}
		bytes_left -= size;
		add_sections(dump, cw_range_around(image, 0, size), objects);
	}
	cw_map_deinit(&seen);
}

/* Searching its names as bytes is far quicker than sorting a module's symbols. */
static bool may_have_descriptor(struct cw_space *space, struct cw_module *module)
{
	enum cw_module_status status = cw_module_status(space, module);
	const struct cw_elf_file *file = status == CW_MODULE_MISSING || status == CW_MODULE_MISMATCH
						 ? NULL
						 : cw_module_file(space, module);

	return file && (cw_bytes_contain(cw_section_bytes(cw_elf_section(file, ".dynstr")),
					 descriptor_name) ||
			cw_bytes_contain(cw_section_bytes(cw_elf_section(file, ".strtab")),
					 descriptor_name));
}

void cw_find_jit_objects(struct cw_space *space, struct cw_symbols *symbols,
			 struct cw_jit_objects *objects)
{
	struct cw_symbol descriptor;

	CW_EACH (module, space->modules)
		if (may_have_descriptor(space, module) &&
		    cw_symbols_find(symbols, module, descriptor_name, &descriptor))
			read_list(space, descriptor.range.start, objects);
	cw_vector_sort(&objects->list, cw_compare_keys);
}

static void add_functions(const struct cw_elf_file *file, const struct cw_section *table,
			  struct cw_arena *arena, struct cw_jit_object *object)
{
	Elf_Data *records = cw_elf_records(file, cw_section_bytes(table), ELF_T_SYM);
	struct cw_bytes names = cw_section_bytes(&file->sections.items[table->link]);
	GElf_Sym symbol;

	names.data = cw_arena_copy(arena, names.data, names.size, 1);
	for (int i = 0; records && names.data && gelf_getsym(records, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx >= file->sections.count || symbol.st_name >= names.size)
			continue;

		const char *name = (const char *)names.data + symbol.st_name;
		uint64_t start = symbol.st_value;
		if (file->type == ET_REL)
			start += file->sections.items[symbol.st_shndx].address;
		if (cw_range_has(object->code, start))
			cw_jit_add(&object->functions, start, symbol.st_size,
				   (struct cw_bytes){ (const uint8_t *)name,
						      strnlen(name, names.size - symbol.st_name) });
	}
	cw_jit_sort(&object->functions);
}

const struct cw_jit_object *cw_jit_object_at(struct cw_dump *dump, struct cw_jit_objects *objects,
					     uint64_t address)
{
	struct cw_jit_object *object = cw_vector_floor(&objects->list, address);

	if (!object || address >= object->code.end)
		return NULL;
	if (object->is_read)
		return object;
	object->is_read = true;

	struct cw_elf_file *file = open_image(dump, object->image);
	const struct cw_section *table = file ? cw_elf_section(file, ".symtab") : NULL;
	if (table && table->link < file->sections.count)
		add_functions(file, table, &objects->arena, object);
	cw_elf_file_close(file);
	return object;
}

void cw_jit_objects_deinit(struct cw_jit_objects *objects)
{
	CW_EACH (object, objects->list)
		cw_vector_deinit(&object->functions);
	cw_vector_deinit(&objects->list);
	cw_arena_deinit(&objects->arena);
}
