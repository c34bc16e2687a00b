#include "tasks/bundle/packages.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text_scan.h"
#include "modules/elf_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATABASE "/var/lib/dpkg"

struct search {
	struct cw_report *report;
	int root;
	struct cw_map wanted; /* modules, by the hash of their path */
};

/* A package may list under /lib what is loaded from /usr/lib, and the other way round. */
static uint64_t path_key(struct cw_bytes path)
{
	cw_take_prefix(&path, "/usr");
	return cw_hash(CW_HASH_SEED, path.data, path.size);
}

static struct cw_bytes read_file(const struct search *search, const char *path,
				 struct cw_arena *arena)
{
	int fd = path ? cw_open_regular(search->root, path) : -1;
	struct cw_bytes text = { 0 };
	struct stat status;

	if (fd < 0)
		return text;

	uint8_t *bytes =
		fstat(fd, &status) == 0 ? cw_arena_alloc(arena, (size_t)status.st_size, 1) : NULL;
	if (bytes)
		text = (struct cw_bytes){ bytes, cw_read_at(fd, bytes, (size_t)status.st_size, 0) };
	close(fd);
	return text;
}

static bool is_installed(const struct search *search, const struct cw_report_module *module)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_elf_file *file;

	if (!module->path || !module->build_id ||
	    !cw_elf_file_open(search->root, module->path, &file, NULL))
		return false;

	const char *id = cw_arena_hex(&scratch, file->build_id);
	cw_elf_file_close(file);
	return id && strcmp(id, module->build_id) == 0;
}

/* `file` is "libc6:amd64.list" or the like. */
static void search_list(struct search *search, const char *file)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_bytes name = cw_bytes_of(file), rest;

	if (!cw_take_suffix(&name, ".list"))
		return;
	rest = name;
	cw_take_until(&rest, ":", &name);

	struct cw_bytes paths =
		read_file(search, cw_arena_printf(&scratch, DATABASE "/info/%s", file), &scratch);
	while (paths.size) {
		struct cw_report_module *module =
			cw_map_get(&search->wanted, path_key(cw_take_line(&paths)));
		if (module)
			module->package = cw_arena_strndup(&search->report->arena, file, name.size);
	}
}

static void read_versions(struct search *search)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_bytes status = read_file(search, DATABASE "/status", &scratch), package = { 0 };

	while (status.size) {
		struct cw_bytes line = cw_take_line(&status);
		if (cw_take_prefix(&line, "Package: "))
			package = line;
		if (!cw_take_prefix(&line, "Version: "))
			continue;
		CW_EACH (module, search->report->modules)
			if (module->package && !module->version &&
			    cw_bytes_are(package, module->package))
				module->version = cw_arena_strndup(
					&search->report->arena, (const char *)line.data, line.size);
	}
}

/* What the packages are of. */
static void read_system(struct search *search)
{
	CW_SCOPED_ARENA(scratch);
	struct cw_bytes release = read_file(search, "/etc/os-release", &scratch);

	while (release.size && !search->report->process.system) {
		struct cw_bytes line = cw_take_line(&release);
		if (cw_take_prefix(&line, "PRETTY_NAME=\"") && cw_take_suffix(&line, "\""))
			search->report->process.system = cw_arena_strndup(
				&search->report->arena, (const char *)line.data, line.size);
	}
}

/* Debian names a debug package after its package, but for the C library's. */
static void name_debug_package(struct cw_report *report, const struct cw_report_module *module)
{
	CW_EACH (warning, report->warnings.list) {
		struct cw_bytes rest = cw_bytes_of(*warning), start;
		if (!cw_take_until(&rest, "its debug package", &start) ||
		    !cw_bytes_contain(start, module->build_id))
			continue;
		*warning = cw_arena_printf(&report->arena, "%.*s%s-%s%s", (int)start.size, *warning,
					   module->package,
					   strcmp(module->package, "libc6") == 0 ? "dbg" : "dbgsym",
					   (const char *)rest.data)
				   ?: *warning;
	}
}

/* Only dpkg's database gives a report its system. */
void cw_name_debug_packages(struct cw_report *report)
{
	CW_EACH (module, report->modules)
		if (report->process.system && module->package && module->build_id)
			name_debug_package(report, module);
}

static void search_database(struct search *search, const char *directory)
{
	DIR *lists = directory ? opendir(directory) : NULL;

	if (!lists)
		return;
	CW_EACH (module, search->report->modules)
		if (!module->package && is_installed(search, module))
			cw_map_put(&search->wanted, path_key(cw_bytes_of(module->path)), module);
	for (const struct dirent *entry; search->wanted.count && (entry = readdir(lists));)
		search_list(search, entry->d_name);
	closedir(lists);
	if (!search->wanted.count)
		return;
	read_versions(search);
	CW_EACH (module, search->report->modules)
		if (module->package && module->path &&
		    cw_map_get(&search->wanted, path_key(cw_bytes_of(module->path))) == module)
			read_system(search);
	cw_name_debug_packages(search->report);
}

void cw_find_packages(struct cw_report *report, const char *sysroot)
{
	CW_SCOPED_ARENA(scratch);
	struct search search = { .report = report, .root = CW_HOST_ROOT };

	if (sysroot && (search.root = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return;
	search_database(&search,
			cw_arena_printf(&scratch, "%s" DATABASE "/info", sysroot ? sysroot : ""));
	cw_map_deinit(&search.wanted);
	if (sysroot)
		close(search.root);
}
