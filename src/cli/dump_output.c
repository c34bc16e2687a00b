#include "cli/dump_output.h"

#include "cli/terminal.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool stat_operand(const char *path, int standard, struct stat *ret)
{
	return path && (strcmp(path, "-") == 0 ? fstat(standard, ret) : stat(path, ret)) == 0;
}

bool cw_output_is_input(const char *input, const char *output)
{
	struct stat in;
	struct stat out;

	if (!stat_operand(input, STDIN_FILENO, &in) || !stat_operand(output, STDOUT_FILENO, &out) ||
	    !S_ISREG(in.st_mode) || in.st_dev != out.st_dev || in.st_ino != out.st_ino)
		return false;
	cw_complain("%s is the dump itself: name another file to write", output);
	return true;
}

/* A dump that an earlier run of the same command cannot have written. */
static bool is_other_dump(const char *path, enum cw_file_kind kind)
{
	uint8_t buffer[CW_HEAD_SIZE];
	struct cw_error error = { CW_OK };
	struct cw_dump *dump = NULL;
	int fd = cw_open_regular(CW_HOST_ROOT, path);

	if (fd < 0)
		return false;

	struct cw_bytes head = { buffer, cw_read_at(fd, buffer, sizeof(buffer), 0) };
	bool loaded = cw_load_dump_fd(fd, path, &(struct cw_load_options){ 0 }, &dump, &error);
	bool is_dump = loaded || error.code != CW_NOT_A_DUMP;
	bool is_earlier_output =
		loaded && dump->is_own && kind != CW_FILE_OTHER && kind == cw_file_kind(head);

	cw_dump_destroy(dump);
	close(fd);
	return is_dump && !is_earlier_output;
}

static bool open_output(struct cw_new_file *file, const char *path, enum cw_file_kind kind,
			struct cw_error *error)
{
	if (!path)
		return cw_fail(error, CW_USAGE, "name the file to write, with -o FILE");
	if (strcmp(path, "-") == 0) {
		file->stream = stdout;
		return !isatty(STDOUT_FILENO) ||
		       cw_fail(error, CW_USAGE, "a dump is not written to a terminal");
	}
	if (is_other_dump(path, kind))
		return cw_fail(error, CW_USAGE,
			       "%s is another dump: remove it, or name another file to write",
			       path);
	return cw_new_file_open_through_link(file, path, error);
}

bool cw_open_dump_output(struct cw_new_file *file, const char *path, enum cw_file_kind kind)
{
	struct cw_error error;
	bool opened = open_output(file, path, kind, &error);

	if (!opened)
		cw_complain("%s", error.message);
	return opened;
}

bool cw_commit_dump_output(struct cw_new_file *file, const struct cw_dump *dump,
			   struct cw_error *error)
{
	cw_end_progress();
	CW_EACH (warning, dump->warnings.list)
		cw_complain("warning: %s", *warning);
	return file->stream == stdout || cw_new_file_commit(file, error);
}

void cw_discard_dump_output(struct cw_new_file *file)
{
	if (file->stream != stdout)
		cw_new_file_discard(file);
}
