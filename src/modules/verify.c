#include "modules/verify.h"

#include "dump/scrubbed.h"
#include "modules/dynamic.h"
#include "modules/layout.h"
#include "modules/toolchain_notes.h"

enum {
	GUID_SIZE = 16,
	COMPARED_BYTES = 4096,
};

static struct cw_bytes unique_toolchain_id(const struct cw_module *module)
{
	const struct cw_elf_file *dumped = module->files->dumped;
	struct cw_bytes id = dumped ? dumped->toolchain_id : (struct cw_bytes){ 0 };

	return id.size && memchr(id.data, dumped->toolchain_note->separator, id.size)
		       ? id
		       : (struct cw_bytes){ 0 };
}

bool cw_can_prove(const struct cw_module *module)
{
	return module->build_id.size || unique_toolchain_id(module).size;
}

bool cw_build_id_matches(struct cw_bytes wanted, bool is_prefix, struct cw_bytes found)
{
	if (!wanted.size || !found.size || (!is_prefix && wanted.size != found.size))
		return false;
	for (size_t i = 0; i < wanted.size; i++)
		if (wanted.data[i] != (i < found.size ? found.data[i] : 0))
			return false;
	return true;
}

bool cw_has_build_id_of(const struct cw_module *module, const struct cw_elf_file *file)
{
	if (module->build_id.size)
		return cw_build_id_matches(module->build_id, module->build_id_is_prefix,
					   file->build_id);
	return cw_build_id_matches(unique_toolchain_id(module), false, file->toolchain_id);
}

/* For a file with no build id, minidump writers fold the start of its code into 16 bytes. */
static bool matches_folded_text(const struct cw_module *module, const struct cw_elf_file *file)
{
	const struct cw_section *text = cw_elf_section(file, ".text");
	uint8_t folded[GUID_SIZE] = { 0 };

	if (!text || !text->unfetched.size || module->build_id.size != GUID_SIZE)
		return false;

	/* They read whole blocks, even past the end of a short section. */
	size_t size = (CW_MIN(text->unfetched.size, COMPARED_BYTES) + GUID_SIZE - 1) & -GUID_SIZE;
	struct cw_bytes code =
		cw_elf_bytes(file, text->offset, CW_MIN(size, file->size - text->offset));
	for (size_t i = 0; i < code.size; i++)
		folded[i % GUID_SIZE] ^= code.data[i];
	return memcmp(folded, module->build_id.data, GUID_SIZE) == 0;
}

static const char *compare_build_ids(struct cw_space *space, const struct cw_module *module,
				     const struct cw_elf_file *file)
{
	struct cw_arena *arena = &space->private->arena;

	if (cw_build_id_matches(module->build_id, module->build_id_is_prefix, file->build_id))
		return NULL;
	if (!file->build_id.size)
		return matches_folded_text(module, file) ? NULL : "has no build id";

	const char *id = cw_arena_hex(arena, file->build_id);
	const char *reason = id ? cw_arena_printf(arena, "has build id %s", id) : NULL;
	return reason ? reason : "has another build id";
}

static bool same_segments(const struct cw_elf_file *dumped, const struct cw_elf_file *file)
{
	CW_EACH (segment, dumped->segments) {
		if (segment->type != PT_LOAD || !segment->memory_size)
			continue;
		const struct cw_segment *other = cw_elf_segment_at(file, segment->address);
		if (!other || other->address != segment->address ||
		    other->memory_size != segment->memory_size)
			return false;
	}
	return dumped->entry == file->entry;
}

/* Compares the start of each read-only segment, as far as it was dumped. */
static bool same_constants(struct cw_space *space, const struct cw_elf_file *file, uint64_t bias)
{
	const struct cw_elf_table *table = &file->segment_table;
	uint8_t dumped[COMPARED_BYTES];

	CW_EACH (segment, file->segments) {
		/* Breakpoints and text relocations change code, though not in a header's page. */
		if (segment->type != PT_LOAD || (segment->flags & PF_W) ||
		    (segment->offset && (segment->flags & PF_X)))
			continue;
		/* Stripping rewrites the headers themselves. */
		uint64_t headers_end = table->offset + (uint64_t)table->count * table->entry_size;
		size_t skipped = segment->offset ? 0 : (size_t)CW_MIN(headers_end, sizeof(dumped));
		uint64_t address = segment->address + skipped;
		struct cw_bytes bytes =
			cw_elf_first_bytes_at(file, address, sizeof(dumped) - skipped);
		size_t size = cw_dump_read(space->dump, address + bias, dumped, bytes.size);

		/* A constant may happen to spell a part of the environment. */
		for (size_t i = 0; space->dump->is_own && i < size; i++)
			if (dumped[i] == CW_SCRUBBED_BYTE)
				dumped[i] = bytes.data[i];
		if (!cw_is_blank((struct cw_bytes){ dumped, size }) &&
		    memcmp(dumped, bytes.data, size) != 0)
			return false;
	}
	return true;
}

/* The loader writes to the dynamic section, so it is dumped even where headers are not. */
static bool same_dynamic_section(struct cw_space *space, const struct cw_elf_file *file,
				 uint64_t bias)
{
	const struct cw_segment *dynamic = cw_elf_segment(file, PT_DYNAMIC);
	struct cw_dynamic_walk stored = { .file = file };
	struct cw_dynamic_walk dumped = { space->dump, dynamic ? dynamic->address + bias : 0 };

	while (cw_dynamic_next(&stored)) {
		/* The kernel dumps a page that it cannot read as zeros. */
		if (!cw_dynamic_next(&dumped))
			return dumped.count < stored.count || (dumped.count == 1 && !dumped.value);
		if (dumped.tag != stored.tag)
			return false;
		/* The loader fills in what the file leaves 0, and may edit a processor's tags. */
		if (stored.value && stored.tag < DT_LOPROC && dumped.value != stored.value &&
		    dumped.value != cw_space_wrap(space, stored.value + bias))
			return false;
	}
	return true;
}

/* The kernel noted the entry of the program that it started, and the number of its segments. */
static bool fits_auxv(const struct cw_space *space, const struct cw_module *module,
		      const struct cw_elf_file *file, uint64_t bias)
{
	uint64_t entry, count;

	if (!cw_dump_auxv(space->dump, AT_ENTRY, &entry) || !cw_range_has(module->range, entry))
		return true;
	if (cw_dump_auxv(space->dump, AT_PHNUM, &count) && count != file->segments.count)
		return false;
	return entry == cw_space_wrap(space, file->entry + bias);
}

static bool fits_dump(struct cw_space *space, const struct cw_module *module,
		      const struct cw_elf_file *file)
{
	const struct cw_module_files *files = module->files;
	const struct cw_segment *dynamic = cw_elf_segment(file, PT_DYNAMIC);
	uint64_t bias = files->placed ? module->bias : cw_bias_at(space, file, module->range.start);

	if (files->dumped && !same_segments(files->dumped, file))
		return false;
	if (files->dynamic && (!dynamic || dynamic->address + bias != files->dynamic))
		return false;
	if (!fits_auxv(space, module, file, bias))
		return false;
	/* A debug file has nothing more to compare, and that is too little without the headers. */
	if (!cw_elf_has_code(file))
		return files->dumped;
	return (cw_fits_mappings(space, file, bias) || cw_is_mapped_exactly(space, file, bias)) &&
	       same_constants(space, file, bias) && same_dynamic_section(space, file, bias);
}

/* Some machines have two numbers, so only a table of another machine settles it. */
static bool is_for_another_machine(const struct cw_dump *dump, const struct cw_elf_file *file)
{
	const struct cw_arch *arch = cw_arch_for_elf(file->machine, file->word, file->flags);

	return arch && arch != dump->arch && file->machine != dump->elf_machine;
}

const char *cw_verify(struct cw_space *space, const struct cw_module *module,
		      struct cw_elf_file *file)
{
	if ((!module->build_id.size || !file->build_id.size) && !cw_elf_file_load(file, NULL))
		return "is damaged";
	if (module->build_id.size)
		return compare_build_ids(space, module, file);
	if (cw_can_prove(module))
		return cw_has_build_id_of(module, file)
			       ? NULL
			       : module->files->dumped->toolchain_note->mismatch;
	if (!cw_is_loadable(space, file) || is_for_another_machine(space->dump, file))
		return "is not a program or library for the dump's machine";
	return fits_dump(space, module, file) ? NULL : "differs from what the dump holds of it";
}
