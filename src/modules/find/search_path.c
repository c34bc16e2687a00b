#include "modules/find/search_path.h"

#include "base/text_scan.h"
#include "modules/verify.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

enum {
	MAX_FOLDER_DEPTH = 12,
	MAX_FOLDER_ENTRIES = 100000,
};

struct cw_elf_file *cw_hunt_finish(struct cw_hunt *hunt)
{
	hunt->space->private->arena.failed |= hunt->scratch.failed;
	cw_arena_deinit(&hunt->scratch);
	return hunt->found;
}

static void note_obstacle(struct cw_hunt *hunt, const struct cw_error *error)
{
	bool absent = error->code == CW_SYSTEM && (errno == ENOENT || errno == ENOTDIR);

	hunt->scratch.failed |= error->code == CW_NO_MEMORY;
	if (!absent && !hunt->obstacle)
		hunt->obstacle = cw_arena_strdup(&hunt->space->private->arena, error->message);
}

static void offer(struct cw_hunt *hunt, int root, const char *path)
{
	const char *sysroot = hunt->space->search.sysroot;
	struct cw_elf_file *file;
	struct cw_error error;

	if (hunt->found || !path)
		return;
	if (!cw_elf_file_peek_at(root, path, hunt->start, &file, &error)) {
		note_obstacle(hunt, &error);
		return;
	}
	file->watch = &hunt->space->watch;
	file->in_sysroot = sysroot && root != CW_HOST_ROOT;
	if (file->in_sysroot)
		file->path = cw_arena_printf(&file->arena, "%s%s%s", sysroot,
					     path[0] == '/' ? "" : "/", path);
	if (file->path && hunt->accept(hunt, file))
		hunt->found = file;
	hunt->scratch.failed |= file->arena.failed;
	if (hunt->found != file)
		cw_elf_file_close(file);
}

static void offer_in_target(struct cw_hunt *hunt, const char *path)
{
	const struct cw_space *space = hunt->space;

	if (!space->search.sysroot && space->search.process_root > 0)
		offer(hunt, space->search.process_root, path);
	offer(hunt, space->private->sysroot, path);
}

void cw_hunt_on_host(struct cw_hunt *hunt, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!hunt->found)
		offer(hunt, CW_HOST_ROOT, cw_arena_vprintf(&hunt->scratch, format, arguments));
	va_end(arguments);
}

void cw_hunt_in_target(struct cw_hunt *hunt, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!hunt->found)
		offer_in_target(hunt, cw_arena_vprintf(&hunt->scratch, format, arguments));
	va_end(arguments);
}

static bool accept_any(struct cw_hunt *hunt, struct cw_elf_file *file)
{
	(void)hunt;
	(void)file;
	return true;
}

struct cw_elf_file *cw_peek_in_target(struct cw_space *space, const char *path)
{
	struct cw_hunt hunt = { .space = space, .accept = accept_any };

	offer_in_target(&hunt, path);
	return cw_hunt_finish(&hunt);
}

/* Where a tree under `top` keeps the file, from there on. A cut id takes a look at the folder. */
static const char *path_in_tree(struct cw_hunt *hunt, const char *top, const char *id)
{
	struct cw_arena *scratch = &hunt->scratch;
	const char *path = cw_arena_printf(scratch, ".build-id/%.2s/%s", id, id + 2);
	const char *folder = hunt->build_id_is_prefix
				     ? cw_arena_printf(scratch, "%s/.build-id/%.2s", top, id)
				     : NULL;
	DIR *listing = folder ? opendir(folder) : NULL;

	if (!listing)
		return path;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!cw_starts_with(entry->d_name, id + 2))
			continue;
		path = cw_arena_printf(scratch, ".build-id/%.2s/%.*s", id,
				       (int)strcspn(entry->d_name, "."), entry->d_name);
		break;
	}
	closedir(listing);
	return path;
}

void cw_hunt_in_trees(struct cw_hunt *hunt, const char *suffix)
{
	const struct cw_search *search = &hunt->space->search;

	if (hunt->found || hunt->build_id.size < 2)
		return;

	const char *id = cw_arena_hex(&hunt->scratch, hunt->build_id);
	const char *system = cw_arena_printf(&hunt->scratch, "%s" CW_SYSTEM_DEBUG_FOLDER,
					     search->sysroot ? search->sysroot : "");
	if (!id || !system)
		return;
	for (size_t i = 0; i < search->debug_dir_count; i++) {
		const char *top = search->debug_dirs[i];
		const char *path = path_in_tree(hunt, top, id);
		if (!path)
			return;
		cw_hunt_on_host(hunt, "%s/%s%s", top, path, suffix);
		/* An unpacked debug package, and the .build-id folder itself. */
		cw_hunt_on_host(hunt, "%s" CW_SYSTEM_DEBUG_FOLDER "/%s%s", top, path, suffix);
		cw_hunt_on_host(hunt, "%s%s%s", top, strchr(path, '/'), suffix);
	}

	const char *path = path_in_tree(hunt, system, id);
	if (path)
		cw_hunt_in_target(hunt, CW_SYSTEM_DEBUG_FOLDER "/%s%s", path, suffix);
}

static void list_triplets(struct cw_space *space)
{
	struct cw_space_private *private = space->private;
	const char *sysroot = space->search.sysroot;
	const char *folder = cw_arena_printf(&private->arena, "%s/usr/lib", sysroot ? sysroot : "");
	DIR *listing = folder ? opendir(folder) : NULL;

	private->triplets_listed = true;
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = strstr(entry->d_name, "-linux-")
					   ? cw_arena_strdup(&private->arena, entry->d_name)
					   : NULL;
		private->arena.failed |= name && !cw_vector_push(&private->triplets, name);
	}
	closedir(listing);
}

void cw_hunt_in_library_folders(struct cw_hunt *hunt, const char *name)
{
	static const char *const folders[] = { "/lib", "/usr/lib", "/lib64", "/usr/lib64" };

	for (size_t i = 0; i < CW_COUNT(folders); i++)
		cw_hunt_in_target(hunt, "%s/%s", folders[i], name);
	if (!hunt->found && !hunt->space->private->triplets_listed)
		list_triplets(hunt->space);
	CW_EACH (triplet, hunt->space->private->triplets) {
		cw_hunt_in_target(hunt, "/usr/lib/%s/%s", *triplet, name);
		cw_hunt_in_target(hunt, "/lib/%s/%s", *triplet, name);
	}
}

void cw_hunt_by_name(struct cw_hunt *hunt, const char *path, const char *suffix)
{
	const struct cw_search *search = &hunt->space->search;

	for (size_t i = 0; i < search->debug_dir_count; i++) {
		if (path[0] == '/' && !strstr(path, "/../"))
			cw_hunt_on_host(hunt, "%s%s%s", search->debug_dirs[i], path, suffix);
		cw_hunt_on_host(hunt, "%s/%s%s", search->debug_dirs[i], cw_base_name(path), suffix);
	}
}

void cw_hunt_in_archive(struct cw_hunt *hunt, const struct cw_mapping *mapping)
{
	const struct cw_space *space = hunt->space;
	const char *dump_path = space->search.sysroot ? NULL : space->dump->path;
	const char *folder = dump_path ? cw_folder_name(&hunt->scratch, dump_path) : NULL;
	const char *obstacle = hunt->obstacle;
	struct cw_bytes name = cw_bytes_of(mapping->path);

	/* What replaced a deleted archive is another one. */
	bool is_deleted = cw_take_suffix(&name, CW_DELETED_MARK);
	const char *path = cw_arena_strndup(&hunt->scratch, mapping->path, name.size);
	if (!path)
		return;
	hunt->start = mapping->file_offset;
	if (!is_deleted || space->search.sysroot || hunt->build_id.size)
		cw_hunt_in_target(hunt, "%s", path);
	cw_hunt_by_name(hunt, path, "");
	if (folder && (path[0] != '/' || hunt->build_id.size))
		cw_hunt_on_host(hunt, "%s/%s", folder, path[0] == '/' ? cw_base_name(path) : path);
	hunt->start = 0;
	/* Most mappings at an offset are of no archive. */
	hunt->obstacle = obstacle;
}

static void list_file(struct cw_space_private *private, const char *path)
{
	struct cw_elf_file *file;

	if (!cw_elf_file_peek(CW_HOST_ROOT, path, &file, NULL))
		return;
	/* A build folder is full of objects; a dwz file has their type, but not their name. */
	const char *extension = strrchr(path, '.');
	if (!file->build_id.size && !(extension && strcmp(extension, ".o") == 0))
		cw_elf_file_load(file, NULL);

	size_t size = file->build_id.size;
	if (size) {
		struct cw_loose_file loose = {
			.path = cw_arena_strdup(&private->arena, path),
			.build_id = { cw_arena_copy(&private->arena, file->build_id.data, size, 1),
				      size },
		};
		if (!loose.path || !loose.build_id.data ||
		    !cw_vector_push(&private->loose_files, loose))
		private->arena.failed = true;
	}
	cw_elf_file_close(file);
}

/* Links to files are followed, but not links to folders. */
static bool is_folder(const struct dirent *entry, const char *path)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void list_folder(struct cw_space_private *private, const char *folder, unsigned depth,
			size_t *budget)
{
	static const char *const skipped[] = { ".", "..", ".build-id", ".git" };
	DIR *listing = depth < MAX_FOLDER_DEPTH ? opendir(folder) : NULL;
	char path[PATH_MAX];

	if (!listing)
		return;
	for (const struct dirent *entry; *budget && (entry = readdir(listing));) {
		bool skip =
			snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name) >= PATH_MAX;
		for (size_t i = 0; i < CW_COUNT(skipped); i++)
			skip |= strcmp(entry->d_name, skipped[i]) == 0;
		--*budget;
		if (!skip && is_folder(entry, path))
			list_folder(private, path, depth + 1, budget);
		else if (!skip)
			list_file(private, path);
	}
	closedir(listing);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct cw_loose_file *)left)->path,
		      ((const struct cw_loose_file *)right)->path);
}

static void list_loose_files(struct cw_space *space)
{
	const struct cw_search *search = &space->search;

	space->private->loose_files_listed = true;
	for (size_t i = 0; i < search->debug_dir_count; i++) {
		size_t budget = MAX_FOLDER_ENTRIES;
		list_folder(space->private, search->debug_dirs[i], 0, &budget);
		if (!budget)
			cw_warn(&space->warnings,
				"only the first %d files in %s were searched: "
				"name a smaller folder",
				MAX_FOLDER_ENTRIES, search->debug_dirs[i]);
	}
	/* The order of a folder's entries must not decide between two copies. */
	cw_vector_sort(&space->private->loose_files, compare_paths);
}

void cw_hunt_in_loose_files(struct cw_hunt *hunt)
{
	if (hunt->found || !hunt->build_id.size)
		return;
	if (!hunt->space->private->loose_files_listed)
		list_loose_files(hunt->space);
	CW_EACH (loose, hunt->space->private->loose_files)
		if (cw_build_id_matches(hunt->build_id, hunt->build_id_is_prefix, loose->build_id))
			offer(hunt, CW_HOST_ROOT, loose->path);
}

static struct cw_elf_file *open_watched(struct cw_space *space, int root, const char *path)
{
	struct cw_elf_file *file;

	if (!cw_elf_file_peek(root, path, &file, NULL))
		return NULL;
	file->watch = &space->watch;
	if (cw_elf_file_load(file, NULL))
		return file;
	cw_elf_file_close(file);
	return NULL;
}

/* Workers call this at once, so it is no hunt: those write to the space's arena. */
struct cw_elf_file *cw_space_open(struct cw_space *space, const char *path)
{
	const struct cw_search *search = &space->search;
	struct cw_elf_file *file = NULL;
	char loose[PATH_MAX];

	if (!search->sysroot && search->process_root > 0)
		file = open_watched(space, search->process_root, path);
	if (!file)
		file = open_watched(space, space->private->sysroot, path);
	for (size_t i = 0; !file && i < search->debug_dir_count; i++)
		if (snprintf(loose, sizeof(loose), "%s/%s", search->debug_dirs[i],
			     cw_base_name(path)) < PATH_MAX)
			file = open_watched(space, CW_HOST_ROOT, loose);
	return file;
}
