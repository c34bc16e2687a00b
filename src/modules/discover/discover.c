#include "modules/discover/discover.h"

#include "modules/discover/candidate.h"
#include "modules/discover/link_map.h"
#include "modules/discover/mappings.h"
#include "modules/find/debug_file.h"
#include "modules/layout.h"
#include "modules/verify.h"

#include <inttypes.h>

static void add_listed_modules(struct cw_space *space)
{
	CW_EACH (listed, space->dump->listed_modules) {
		struct cw_module_candidate candidate = {
			listed->path, listed->range, cw_dumped_headers(space, listed->range.start)
		};
		struct cw_module *module = cw_add_module(space, candidate);
		if (!module || module->build_id.size || cw_is_blank(listed->build_id))
			continue;
		module->build_id = listed->build_id;
		module->build_id_is_prefix = listed->build_id_is_prefix;
	}
}

static struct cw_module *module_by_auxv(const struct cw_space *space, uint64_t type)
{
	uint64_t address;

	return cw_dump_auxv(space->dump, type, &address) && address
		       ? cw_space_module_at(space, address)
		       : NULL;
}

static void add_vdso(struct cw_space *space)
{
	struct cw_module_candidate candidate = { .path = CW_VDSO_NAME };
	uint64_t start;

	if (!cw_dump_auxv(space->dump, AT_SYSINFO_EHDR, &start) || !start)
		return;

	struct cw_module *known = cw_space_module_at(space, start);
	if (known && known->range.start == start) {
		known->is_vdso = true;
		return;
	}

	const struct cw_mapping *mapping = cw_dump_mapping_at(space->dump, start);
	candidate.range = (struct cw_range){ start, mapping ? mapping->range.end : 0 };
	candidate.dumped = cw_dumped_headers(space, start);
	cw_add_module(space, candidate);
}

static bool is_library(const struct cw_module *module)
{
	const char *extension = strrchr(module->name, '.');

	return module->is_vdso || strstr(module->name, ".so.") ||
	       (extension && strcmp(extension, ".so") == 0);
}

static bool is_dynamic_linker(const struct cw_module *module)
{
	/* musl's dynamic linker is its C library. */
	return is_library(module) &&
	       (cw_starts_with(module->name, "ld") || strcmp(module->name, "libc.so") == 0);
}

/* How much a module looks like the program, where the kernel does not say; 0 if not at all. */
static unsigned program_score(const struct cw_space *space, const struct cw_module *module)
{
	const struct cw_elf_file *headers = module->files->layout;
	const char *name = space->dump->name;

	if (is_library(module))
		return 0;
	if (name && name[0] && cw_starts_with(module->name, name))
		return 3;
	if (headers && (headers->type == ET_EXEC || cw_elf_segment(headers, PT_INTERP)))
		return 2;
	if (cw_dumped_dynamic_value(space, module, DT_FLAGS_1) & DF_1_PIE)
		return 2;
	return module->path ? 1 : 0;
}

/* Whether the module merely lies where the program that the kernel started used to be. */
static bool took_packers_place(const struct cw_space *space, const struct cw_module *module)
{
	const struct cw_elf_file *dumped = module->files->dumped;
	uint64_t entry;

	return dumped && cw_dump_auxv(space->dump, AT_ENTRY, &entry) &&
	       entry != cw_space_wrap(space, dumped->entry + module->bias);
}

static struct cw_module *find_main(const struct cw_space *space)
{
	struct cw_module *started = module_by_auxv(space, AT_ENTRY);
	unsigned best = 0;
	uint64_t base = 0;

	if (!started)
		started = module_by_auxv(space, AT_PHDR);
	/* Minidump writers list the program first. */
	if (!started && space->dump->listed_modules.count)
		started = cw_space_module_at(space, space->dump->listed_modules.items->range.start);
	cw_dump_auxv(space->dump, AT_BASE, &base);
	if (started && !took_packers_place(space, started) && (base || !is_dynamic_linker(started)))
		return started;

	/* A packer, or the dynamic linker run as a command, loaded the real program itself. */
	CW_EACH (module, space->modules) {
		unsigned score = program_score(space, module);
		if (score > best) {
			best = score;
			started = module;
		}
	}
	return started;
}

/* A packer or a loader is what the kernel started, but the user means the program that it ran. */
static struct cw_module *find_program_of_exe(const struct cw_space *space)
{
	struct cw_module *found = NULL;
	struct cw_elf_file *exe;

	if (!space->search.exe || !cw_elf_file_peek(CW_HOST_ROOT, space->search.exe, &exe, NULL))
		return NULL;
	CW_EACH (module, space->modules) {
		bool is_started = module == module_by_auxv(space, AT_ENTRY);
		if ((!found || is_started) && !is_library(module) &&
		    cw_has_build_id_of(module, exe))
			found = module;
	}
	cw_elf_file_close(exe);
	return found;
}

/* Others read the bias without asking for a file first, so it must be right from the start. */
static void settle_bias(struct cw_space *space, struct cw_module *module)
{
	if (!module->files->placed)
		cw_module_status(space, module);
	if (!module->files->placed)
		cw_learn_from_debug_file(space, module);
	/* Only a program is ever linked for a fixed address, so only that is worth a download. */
	if (!module->files->placed && module->is_main)
		cw_module_debug_file(space, module);
}

/* Where possible, a name that is the same in every dump of the program. */
static const char *placeholder_name(struct cw_space *space, const struct cw_module *module)
{
	struct cw_arena *arena = &space->private->arena;
	const char *id = cw_arena_hex(arena, module->build_id);

	if (module->is_main && space->search.exe)
		return cw_base_name(space->search.exe);
	if (module->is_main && space->dump->name && space->dump->name[0])
		return space->dump->name;
	if (module == module_by_auxv(space, AT_BASE))
		return "[ld.so]";
	if (id && id[0])
		return cw_arena_printf(arena, "[%.8s]", id);
	return cw_arena_printf(arena, "[0x%" PRIx64 "]", module->range.start);
}

static void finish_module(struct cw_space *space, struct cw_module *module)
{
	module->index = (size_t)(module - space->modules.items);
	module->is_main = module == space->main;
	if (!module->name[0])
		module->name = placeholder_name(space, module);
}

void cw_discover_modules(struct cw_space *space)
{
	bool listed = space->dump->listed_modules.count;
	bool paths_known = listed || cw_has_mapped_paths(space, CW_ABSOLUTE_PATH);
	bool has_relative_paths = !listed && cw_has_mapped_paths(space, CW_RELATIVE_PATH);

	add_listed_modules(space);
	if (!listed)
		cw_discover_in_mappings(space, CW_ABSOLUTE_PATH);
	add_vdso(space);
	/* A relative path counts from an unknown directory, so the link map's may be better. */
	if (!paths_known || has_relative_paths)
		cw_discover_in_link_map(space);
	if (has_relative_paths)
		cw_discover_in_mappings(space, CW_RELATIVE_PATH);
	if (!listed)
		cw_discover_in_memory(space, paths_known);
	/* The paths are incomplete if even the program is not among them. */
	if (paths_known && !listed && !module_by_auxv(space, AT_ENTRY))
		cw_discover_in_link_map(space);

	space->main = find_program_of_exe(space);
	if (!space->main)
		space->main = find_main(space);
	CW_EACH (module, space->modules)
		finish_module(space, module);
	if (cw_out_of_memory())
		return;
	CW_EACH (module, space->modules)
		settle_bias(space, module);
}
