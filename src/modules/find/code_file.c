#include "modules/find/code_file.h"

#include "modules/find/debuginfod.h"
#include "modules/find/dumped_image.h"
#include "modules/layout.h"
#include "modules/verify.h"

struct code_search {
	bool own_path;    /* the candidate is at the very path that the dump names */
	bool is_expected; /* it was meant to be this module's, so a mismatch is reported */
};

static void refuse(struct cw_file_search *search, const struct cw_elf_file *file,
		   const char *reason)
{
	struct cw_module_files *files = search->module->files;
	const struct code_search *state = search->context;

	if (!state->is_expected || files->refusal)
		return;
	files->refusal =
		cw_arena_printf(&search->space->private->arena, "%s %s", file->path, reason);
	files->status = CW_MODULE_MISMATCH;
}

static bool accept_code(struct cw_file_search *search, struct cw_elf_file *file)
{
	const struct code_search *state = search->context;
	const char *reason = cw_verify(search->space, search->module, file);

	if (reason) {
		refuse(search, file, reason);
		return false;
	}
	/* Only sections tell some debug files from programs, but none lies at a module's path. */
	if (!state->own_path && !cw_elf_file_load(file, NULL))
		return false;
	if (cw_elf_has_code(file))
		return true;
	if (!cw_elf_file_load(file, NULL) || !file->sections.count)
		refuse(search, file, "is cut off");
	return false;
}

static void try_exe(struct cw_file_search *search)
{
	struct cw_space *space = search->space;
	struct cw_module *module = search->module;
	const char *id = cw_arena_hex(&search->scratch, module->build_id);

	cw_search_on_host(search, "%s", space->search.exe);
	if (module->files->refusal && id)
		cw_warn(&space->warnings,
			"--exe is not used: %s; pass the very build of %s that was running%s%s",
			module->files->refusal, module->name, id[0] ? ", with build id " : "", id);
	/* Whatever is wrong with it has been said. */
	module->files->refusal = NULL;
	search->obstacle = NULL;
}

static void try_own_path(struct cw_file_search *search)
{
	const struct cw_module *module = search->module;
	const struct cw_space *space = search->space;
	struct code_search *state = search->context;

	/* What replaced a deleted file is another file, unless a build id proves otherwise. */
	if (!module->path || (module->deleted && !cw_can_prove(module) && !space->search.sysroot))
		return;
	state->own_path = true;
	cw_search_in_target(search, "%s", module->path);
	state->own_path = false;
}

static void try_archive(struct cw_file_search *search)
{
	uint64_t start = search->module->range.start;
	const struct cw_mapping *mapping = cw_dump_mapping_at(search->space->dump, start);

	if (cw_maps_file(mapping) && mapping->range.start == start && mapping->file_offset)
		cw_search_in_archive(search, mapping);
}

static void try_beside(struct cw_file_search *search, const char *neighbour, const char *name)
{
	const char *directory = neighbour ? cw_directory_name(&search->scratch, neighbour) : NULL;

	if (directory)
		cw_search_on_host(search, "%s/%s", directory, name);
}

/* Systems disagree on whether /lib is /usr/lib, and cross toolchains keep all in one directory. */
static void try_library_directories(struct cw_file_search *search)
{
	const struct cw_module *module = search->module;
	const char *path = module->path;

	if (path && cw_starts_with(path, "/usr/"))
		cw_search_in_target(search, "%s", path + strlen("/usr"));
	else if (path && path[0] == '/')
		cw_search_in_target(search, "/usr%s", path);
	if (module->is_main && cw_can_prove(module))
		cw_search_in_target(search, "/usr/bin/%s", module->name);
	cw_search_in_library_directories(search, module->name);
}

static void try_directory_of(struct cw_file_search *search, const struct cw_module *other)
{
	const char *path = other ? other->path : NULL;
	const char *directory =
		path && path[0] == '/' ? cw_directory_name(&search->scratch, path) : NULL;

	if (directory)
		cw_search_in_target(search, "%s/%s", directory, search->module->name);
}

/* A module known only by its name is likely to have come with the program or with a neighbour. */
static void try_neighbours(struct cw_file_search *search)
{
	enum {
		REACH = 8
	};
	const struct cw_space *space = search->space;
	size_t index = search->module->index;

	try_directory_of(search, space->main);
	for (size_t i = index - CW_MIN(index, REACH);
	     i < CW_MIN(space->modules.count, index + REACH); i++)
		try_directory_of(search, &space->modules.items[i]);
}

/* Places where the file may well be, but where its name alone proves nothing. */
static void try_guesses(struct cw_file_search *search)
{
	const struct cw_space *space = search->space;
	const struct cw_module *module = search->module;
	const char *dump_path = space->search.sysroot ? NULL : space->dump->path;

	/* The kernel writes a core where the process ran, so relative paths start there. */
	if (module->path && module->path[0] != '/')
		try_beside(search, dump_path, module->path);
	if (cw_can_prove(module) || space->search.sysroot)
		try_library_directories(search);
	if (!cw_can_prove(module))
		return;
	if (!space->search.sysroot)
		try_beside(search, space->search.exe, module->name);
	try_beside(search, dump_path, module->name);
	if (!module->path || !strchr(module->path, '/'))
		try_neighbours(search);
}

/* The file, perhaps only peeked at, for the caller to close. Sets the module's status. */
static struct cw_elf_file *find_file(struct cw_space *space, struct cw_module *module, bool online)
{
	struct cw_module_files *files = module->files;
	struct code_search state = { .is_expected = true };
	struct cw_file_search search = {
		space, module, module->build_id, module->build_id_is_prefix, accept_code, &state
	};

	files->has_status = true;
	files->status = CW_MODULE_MISSING;
	files->refusal = NULL;
	if (module->is_main && space->search.exe)
		try_exe(&search);
	try_archive(&search);
	try_own_path(&search);
	const char *obstacle = search.obstacle;
	cw_search_by_name(&search, cw_module_own_path(module), "");

	state.is_expected = false;
	if (!module->is_vdso) {
		cw_search_in_trees(&search, "");
		try_guesses(&search);
		cw_search_in_trees(&search, ".debug");
	}
	bool in_dump = !search.found && cw_image_is_dumped(space, module);
	if (!module->is_vdso || !in_dump)
		cw_search_in_loose_files(&search);
	if (online && !in_dump)
		cw_search_on_servers(&search, CW_DOWNLOAD_EXECUTABLE);

	if (search.found) {
		files->status = cw_can_prove(module) ? CW_MODULE_VERIFIED : CW_MODULE_UNVERIFIED;
		cw_module_learn(space, module, search.found);
	} else if (in_dump) {
		files->status = CW_MODULE_IN_DUMP;
	} else if (!files->refusal) {
		files->refusal = obstacle;
	}
	return cw_search_finish(&search);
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
	if (!module->files->has_status)
		cw_elf_file_close(find_file(space, module, false));
	return module->files->status;
}
