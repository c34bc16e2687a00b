#include "cli/dump_output.h"

#include "cli/terminal.h"

#include <string.h>
#include <unistd.h>

bool cw_open_dump_output(struct cw_new_file *file, const char *path)
{
	struct cw_error error;

	if (!path)
		cw_error_set(&error, CW_USAGE, "name the file to write, with -o FILE");
	else if (strcmp(path, "-") != 0 && cw_new_file_open(file, path, &error))
		return true;
	else if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		cw_error_set(&error, CW_USAGE, "a dump is not written to a terminal");
	else if (strcmp(path, "-") == 0) {
		file->stream = stdout;
		return true;
	}
	cw_complain("%s", error.message);
	return false;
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
