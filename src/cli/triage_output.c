#include "cli/triage_output.h"

#include "cli/terminal.h"
#include "fmt/triage_formats.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every report is text, and no dump is, however it is compressed or packed. */
static bool is_binary_file(const char *path)
{
	char head[4096];
	int fd = cw_open_regular(CW_HOST_ROOT, path);

	if (fd < 0)
		return false;

	size_t size = cw_read_at(fd, head, sizeof(head), 0);
	close(fd);
	return memchr(head, '\0', size) != NULL;
}

bool cw_open_output(struct cw_new_file *file, const char *path)
{
	struct cw_error error;

	*file = (struct cw_new_file){ 0 };
	if (!path || strcmp(path, "-") == 0)
		return true;
	if (is_binary_file(path)) {
		cw_complain("%s is a dump or other binary file: name another file to write", path);
		return false;
	}
	if (!cw_new_file_open_through_link(file, path, &error)) {
		cw_complain("%s", error.message);
		return false;
	}

	/* Others read a report, so it gets the mode that a redirection would give it. */
	mode_t mask = umask(0);
	umask(mask);
	fchmod(fileno(file->stream), 0666 & ~mask);
	return true;
}

bool cw_print_triage(const struct cw_invocation *invocation, struct cw_triage *triage,
		     struct cw_new_file *file)
{
	FILE *out = file && file->stream ? file->stream : stdout;
	struct cw_text_style style = { .color = invocation->color && out == stdout };
	struct cw_error error = { CW_NO_MEMORY, "out of memory" };

	cw_end_progress();
	cw_triage_sort(triage);
	if (cw_write_triage(out, triage, invocation->format, style) &&
	    (out == stdout || cw_new_file_commit(file, &error)))
		return true;
	cw_complain("%s", error.message);
	return false;
}
