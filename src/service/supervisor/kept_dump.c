#include "service/supervisor/kept_dump.h"

#include "base/arena.h"
#include "fmt/formats.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool cw_kept_dump_open(struct cw_new_file *file, const char *directory, struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	const char *path = cw_arena_printf(&arena, "%s/.dump", directory);

	if (!path)
		return cw_fail_memory(error);
	if (!cw_make_directories(directory, 0777))
		return cw_fail_errno(error, "cannot create %s", directory);
	return cw_new_file_open(file, path, error);
}

/* Creating the file claims its name: runs in several containers may share a directory and pids. */
static bool claim_path(char path[static PATH_MAX], const char *stem)
{
	for (int copy = 1; copy < INT16_MAX; copy++) {
		int length = copy == 1 ? snprintf(path, PATH_MAX, "%s.dmp", stem)
				       : snprintf(path, PATH_MAX, "%s.%d.dmp", stem, copy);
		errno = ENAMETOOLONG;
		if (length >= PATH_MAX)
			return false;

		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0)
			return close(fd) == 0;
		if (errno != EEXIST)
			return false;
	}
	return false;
}

/* A process chooses its own name. */
static void make_plain(char *name)
{
	for (size_t i = 0; name[i]; i++)
		if (!isalnum((unsigned char)name[i]) && !(i && strchr("-.+", name[i])))
			name[i] = '_';
}

bool cw_kept_dump_commit(struct cw_new_file *file, const char *directory, const char *name,
			 pid_t pid, struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	char *stem = cw_arena_printf(&arena, "%s/%s.%d", directory, name, (int)pid);

	if (!stem)
		return cw_fail_memory(error);
	make_plain(stem + strlen(directory) + 1);
	if (!claim_path(file->path, stem))
		return cw_fail_errno(error, "cannot create %s.dmp", stem);
	if (cw_new_file_commit(file, error))
		return true;
	unlink(file->path);
	return false;
}

bool cw_keep_report(const char *dump_path, const struct cw_report *report, bool as_json,
		    struct cw_error *error)
{
	CW_SCOPED_ARENA(arena);
	const char *path =
		cw_arena_printf(&arena, "%.*s.%s", (int)(strrchr(dump_path, '.') - dump_path),
				dump_path, as_json ? "json" : "txt");

	if (!path)
		return cw_fail_memory(error);

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return cw_fail_errno(error, "cannot create %s", path);

	FILE *out = fdopen(fd, "w");
	bool written = out &&
		       cw_write_report(out, report, as_json ? "json" : "text",
				       (struct cw_text_style){ 0 }) &&
		       !ferror(out);
	if ((out ? fclose(out) : close(fd)) == 0 && written)
		return true;
	cw_error_set_errno(error, "cannot write %s", path);
	unlink(path);
	return false;
}
