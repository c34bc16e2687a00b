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

static bool open_output(struct cw_new_file *file, const char *path, struct cw_error *error)
{
	if (!path)
		return cw_fail(error, CW_USAGE, "name the file to write, with -o FILE");
	if (strcmp(path, "-") != 0)
		return cw_new_file_open(file, path, error);
	file->stream = stdout;
	return !isatty(STDOUT_FILENO) ||
	       cw_fail(error, CW_USAGE, "a dump is not written to a terminal");
}

bool cw_open_dump_output(struct cw_new_file *file, const char *path)
{
	struct cw_error error;
	bool opened = open_output(file, path, &error);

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
