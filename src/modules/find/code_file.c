/* Finds the file with a module's code. */
#include "modules/find/debuginfod.h"
#include "modules/find/dumped_image.h"
#include "modules/layout.h"
#include "modules/verify.h"

struct file_hunt {
	bool own_path; /* the candidate is at the very path that the dump names */
	bool telling;  /* it was meant to be this module's, so a mismatch is worth a word */
};

static void refuse(struct cw_hunt *hunt, const struct cw_elf_file *file, const char *reason)
{
	struct cw_module_files *files = hunt->module->files;
	const struct file_hunt *state = hunt->context;

	if (!state->telling || files->refusal)
		return;
	files->refusal = cw_arena_printf(&hunt->space->private->arena, "%s %s", file->path, reason);
	files->status = CW_MODULE_MISMATCH;
}

static bool accept_code(struct cw_hunt *hunt, struct cw_elf_file *file)
{
	const struct file_hunt *state = hunt->context;
	const char *reason = cw_verify(hunt->space, hunt->module, file);

	if (reason) {
		refuse(hunt, file, reason);
		return false;
	}
	/* Only sections tell some debug files from programs, but none lies at a module's path. */
	if (!state->own_path && !cw_elf_file_load(file, NULL))
		return false;
	if (cw_elf_has_code(file))
		return true;
	if (!cw_elf_file_load(file, NULL) || !file->sections.count)
		refuse(hunt, file, "is cut off");
	return false;
}

static void try_exe(struct cw_hunt *hunt)
{
	struct cw_space *space = hunt->space;
	struct cw_module *module = hunt->module;
	const char *id = cw_arena_hex(&hunt->scratch, module->build_id);

	cw_hunt_on_host(hunt, "%s", space->search.exe);
	if (module->files->refusal && id)
		cw_warn(&space->warnings,
			"--exe is not used: %s; pass the very build of %s that was running%s%s",
			module->files->refusal, module->name, id[0] ? ", with build id " : "", id);
	/* Whatever is wrong with it has been said. */
	module->files->refusal = NULL;
	hunt->obstacle = NULL;
}

static void try_own_path(struct cw_hunt *hunt)
{
	const struct cw_module *module = hunt->module;
	const struct cw_space *space = hunt->space;
	struct file_hunt *state = hunt->context;

	/* What replaced a deleted file is another file, unless a build id proves otherwise. */
	if (!module->path || (module->deleted && !cw_can_prove(module) && !space->search.sysroot))
		return;
	state->own_path = true;
	cw_hunt_in_target(hunt, "%s", module->path);
	state->own_path = false;
}

static void try_archive(struct cw_hunt *hunt)
{
	uint64_t start = hunt->module->range.start;
	const struct cw_mapping *mapping = cw_dump_mapping_at(hunt->space->dump, start);

	if (cw_maps_file(mapping) && mapping->range.start == start && mapping->file_offset)
		cw_hunt_in_archive(hunt, mapping);
}

static void try_beside(struct cw_hunt *hunt, const char *neighbour, const char *name)
{
	const char *folder = neighbour ? cw_folder_name(&hunt->scratch, neighbour) : NULL;

	if (folder)
		cw_hunt_on_host(hunt, "%s/%s", folder, name);
}

/* Systems disagree on whether /lib is /usr/lib, and cross toolchains keep all in one folder. */
static void try_library_folders(struct cw_hunt *hunt)
{
	const struct cw_module *module = hunt->module;
	const char *path = module->path;

	if (path && cw_starts_with(path, "/usr/"))
		cw_hunt_in_target(hunt, "%s", path + strlen("/usr"));
	else if (path && path[0] == '/')
		cw_hunt_in_target(hunt, "/usr%s", path);
	if (module->is_main && cw_can_prove(module))
		cw_hunt_in_target(hunt, "/usr/bin/%s", module->name);
	cw_hunt_in_library_folders(hunt, module->name);
}

static void try_folder_of(struct cw_hunt *hunt, const struct cw_module *other)
{
	const char *path = other ? other->path : NULL;
	const char *folder = path && path[0] == '/' ? cw_folder_name(&hunt->scratch, path) : NULL;

	if (folder)
		cw_hunt_in_target(hunt, "%s/%s", folder, hunt->module->name);
}

/* A module known only by its name is likely to have come with the program or with a neighbour. */
static void try_neighbours(struct cw_hunt *hunt)
{
	enum {
		REACH = 8
	};
	const struct cw_space *space = hunt->space;
	size_t index = hunt->module->index;

	try_folder_of(hunt, space->main);
	for (size_t i = index - CW_MIN(index, REACH);
	     i < CW_MIN(space->modules.count, index + REACH); i++)
		try_folder_of(hunt, &space->modules.items[i]);
}

/* Places where the file may well be, but where its name alone proves nothing. */
static void try_guesses(struct cw_hunt *hunt)
{
	const struct cw_space *space = hunt->space;
	const struct cw_module *module = hunt->module;
	const char *dump_path = space->search.sysroot ? NULL : space->dump->path;

	/* The kernel writes a core where the process ran, so relative paths start there. */
	if (module->path && module->path[0] != '/')
		try_beside(hunt, dump_path, module->path);
	if (cw_can_prove(module) || space->search.sysroot)
		try_library_folders(hunt);
	if (!cw_can_prove(module))
		return;
	if (!space->search.sysroot)
		try_beside(hunt, space->search.exe, module->name);
	try_beside(hunt, dump_path, module->name);
	if (!module->path || !strchr(module->path, '/'))
		try_neighbours(hunt);
}

/* The file, perhaps only peeked at, for the caller to close. Sets the module's status. */
static struct cw_elf_file *find_file(struct cw_space *space, struct cw_module *module, bool online)
{
	struct cw_module_files *files = module->files;
	struct file_hunt state = { .telling = true };
	struct cw_hunt hunt = { space,       module, module->build_id, module->build_id_is_prefix,
				accept_code, &state };

	files->surveyed = true;
	files->status = CW_MODULE_MISSING;
	files->refusal = NULL;
	if (module->is_main && space->search.exe)
		try_exe(&hunt);
	try_archive(&hunt);
	try_own_path(&hunt);
	const char *obstacle = hunt.obstacle;
	cw_hunt_by_name(&hunt, cw_module_own_path(module), "");

	state.telling = false;
	if (!module->is_vdso) {
		cw_hunt_in_trees(&hunt, "");
		try_guesses(&hunt);
		cw_hunt_in_trees(&hunt, ".debug");
	}
	bool in_dump = !hunt.found && cw_image_is_dumped(space, module);
	if (!module->is_vdso || !in_dump)
		cw_hunt_in_loose_files(&hunt);
	if (online && !in_dump)
		cw_hunt_on_servers(&hunt, CW_DOWNLOAD_EXECUTABLE);

	if (hunt.found) {
		files->status = cw_can_prove(module) ? CW_MODULE_VERIFIED : CW_MODULE_UNVERIFIED;
		cw_module_learn(space, module, hunt.found);
	} else if (in_dump) {
		files->status = CW_MODULE_IN_DUMP;
	} else if (!files->refusal) {
		files->refusal = obstacle;
	}
	return cw_hunt_finish(&hunt);
}

struct cw_elf_file *cw_module_file(struct cw_space *space, struct cw_module *module)
{
	struct cw_module_files *files = module->files;
	struct cw_error error;

	if (files->file_sought)
		return files->file;
	files->file_sought = true;
	files->file = find_file(space, module, true);
	if (files->file && !cw_elf_file_load(files->file, &error)) {
		space->private->arena.failed |= error.code == CW_NO_MEMORY;
		cw_elf_file_close(files->file);
		files->file = NULL;
		files->refusal = cw_arena_strdup(&space->private->arena, error.message);
	}
	if (files->status == CW_MODULE_IN_DUMP)
		files->file = cw_image_rebuild(space, module);
	if (!files->file && files->status != CW_MODULE_MISMATCH)
		files->status = CW_MODULE_MISSING;
	return files->file;
}

enum cw_module_status cw_module_status(struct cw_space *space, struct cw_module *module)
{
	/* Most modules are on no stack, and there may be more of them than descriptors. */
	if (!module->files->surveyed)
		cw_elf_file_close(find_file(space, module, false));
	return module->files->status;
}
