#include "modules/discover/archives.h"

#include "modules/discover/candidate.h"
#include "modules/dynamic.h"
#include "modules/find/search_path.h"
#include "modules/layout.h"

#include <inttypes.h>

enum {
	MAX_FAILED_PROBES = 256
};

static bool accept_member(struct cw_file_search *search, struct cw_elf_file *file)
{
	const struct cw_mapping *mapping = search->context;

	return cw_is_loadable(search->space, file) &&
	       cw_fits_mappings(search->space, file,
				cw_bias_at(search->space, file, mapping->range.start));
}

/* The ELF file that begins where the mapping does, for the caller to close; or NULL. */
static struct cw_elf_file *peek_at_member(struct cw_space *space, const struct cw_mapping *mapping)
{
	struct cw_file_search search = { space, .accept = accept_member,
					 .context = (void *)mapping };

	cw_search_in_archive(&search, mapping);
	return cw_search_finish(&search);
}

static const char *soname_of(struct cw_space *space, struct cw_elf_file *file)
{
	if (!file || !cw_elf_file_load(file, NULL))
		return NULL;

	uint64_t offset = cw_dynamic_value(file, DT_SONAME);
	struct cw_cursor names = cw_cursor_over(cw_dynamic_bytes(file, 0, DT_STRTAB), false);
	cw_cursor_seek(&names, offset);

	const char *name = cw_take_string(&names);
	return offset && name[0] ? cw_arena_strdup(&space->private->arena, name) : NULL;
}

/* The archive's name alone would give all of its libraries one name, and their bugs one bucket. */
static void name_member(struct cw_space *space, struct cw_module *module,
			const struct cw_mapping *mapping, struct cw_elf_file *file)
{
	const char *name = soname_of(space, file);

	if (!name && module->files->dumped)
		name = cw_dumped_soname(space, module);
	if (!name)
		name = cw_arena_printf(&space->private->arena, "%s@0x%" PRIx64, module->name,
				       mapping->file_offset);
	if (name)
		module->name = cw_base_name(name);
}

static bool add_member(struct cw_space *space, const struct cw_mapping *mapping)
{
	struct cw_module *module = cw_space_module_at(space, mapping->range.start);
	struct cw_elf_file *file = peek_at_member(space, mapping);

	if (file && !module) {
		uint64_t bias = cw_bias_at(space, file, mapping->range.start);
		module = cw_add_module(
			space, (struct cw_module_candidate){ mapping->path,
							     cw_loaded_range(space, file, bias),
							     .placed = true, .bias = bias });
	}
	if (module)
		name_member(space, module, mapping, file);
	cw_elf_file_close(file);
	return module;
}

/* A module that is known by its dumped header still needs its name. */
static bool may_begin_member(const struct cw_space *space, const struct cw_mapping *mapping)
{
	const struct cw_module *module = cw_space_module_at(space, mapping->range.start);

	if (!cw_maps_file(mapping) || !mapping->file_offset)
		return false;
	return module ? module->range.start == mapping->range.start && module->files->dumped
		      : !(mapping->access & CW_WRITE) || (mapping->access & CW_EXECUTE);
}

bool cw_discover_in_archive(struct cw_space *space, const struct cw_mapping *first,
			    const struct cw_mapping *last)
{
	size_t *failed_probes = &space->private->failed_archive_probes;
	bool found = false;

	for (const struct cw_mapping *mapping = first;
	     mapping <= last && *failed_probes < MAX_FAILED_PROBES; mapping++) {
		if (!may_begin_member(space, mapping))
			continue;
		if (add_member(space, mapping))
			found = true;
		else
			++*failed_probes;
	}
	return found;
}
