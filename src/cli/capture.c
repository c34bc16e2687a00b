#include "analysis/excerpt.h"
#include "cli/dump_output.h"
#include "cli/terminal.h"
#include "fmt/dump_formats.h"
#include "loaders/proc.h"

enum {
	OUTPUT
};

static const struct cw_flag flags[] = {
	[OUTPUT] = { "output", 'o', "FILE", "write the minidump here; '-' is standard output" },
	{ NULL },
};

static bool capture(pid_t pid, struct cw_trace_options options, struct cw_new_file *file,
		    struct cw_error *error)
{
	struct cw_dump *dump = NULL;
	struct cw_excerpt excerpt = { 0 };

	/* What to keep does not depend on debug files, and the process may not wait for them. */
	options.search.offline = true;

	bool done = cw_load_process(pid, &dump, &options.search.process_root, error) &&
		    cw_excerpt_take(dump, &options, CW_EXCERPT_GENEROUS, &excerpt, error) &&
		    cw_write_minidump(file->stream, excerpt.dump, error) &&
		    cw_commit_dump_output(file, dump, error);
	cw_excerpt_deinit(&excerpt);
	cw_dump_destroy(dump);
	return done;
}

static int run(const struct cw_invocation *invocation)
{
	struct cw_new_file file;
	struct cw_error error;
	uint64_t pid;

	if (!cw_parse_number("PID", invocation->operands[0], 1, INT32_MAX, &pid) ||
	    !cw_open_dump_output(&file, cw_own_flag(invocation, OUTPUT), CW_FILE_MINIDUMP))
		return CW_EXIT_ERROR;

	bool done = capture((pid_t)pid, invocation->trace, &file, &error);
	cw_discard_dump_output(&file);
	return done ? CW_EXIT_OK : cw_complain("process %d: %s", (pid_t)pid, error.message);
}

const struct cw_command cw_command_capture = {
	.name = "capture",
	.summary = "Write a minidump of a live process",
	.usage = "PID -o FILE",
	.description =
		"Stops the process for a few milliseconds, to copy its registers and stacks, and\n"
		"lets it go on as it was. The file has mode 0600 and holds no environment.",
	.examples = "corewalk capture 1234 -o hung.dmp\n"
		    "corewalk hung.dmp",
	.flags = flags,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
