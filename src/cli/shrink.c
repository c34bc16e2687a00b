#include "fmt/shrink.h"
#include "cli/dump_output.h"
#include "cli/terminal.h"

#include <string.h>
#include <sys/stat.h>

enum {
	OUTPUT,
	TO,
};

static const struct cw_flag flags[] = {
	[OUTPUT] = { "output", 'o', "FILE", "write the small dump here; '-' is standard output" },
	[TO] = { "to", 0, "FORMAT", "minidump (the default) or core" },
	{ NULL },
};

static bool shrink(const struct cw_invocation *invocation, enum cw_dump_format format,
		   struct cw_new_file *file, struct cw_error *error)
{
	struct cw_dump *dump = NULL;
	bool done = cw_load_dump(invocation->operands[0], &invocation->load, &dump, error) &&
		    cw_shrink(dump, &invocation->trace, format, file->stream, NULL, error) &&
		    cw_commit_dump_output(file, dump, error);

	cw_dump_destroy(dump);
	return done;
}

static int run(const struct cw_invocation *invocation)
{
	const char *input = invocation->operands[0];
	const char *output = cw_own_flag(invocation, OUTPUT);
	const char *to = cw_own_flag(invocation, TO);
	bool to_core = to && strcmp(to, "core") == 0;
	struct cw_new_file file;
	struct cw_error error;
	struct stat written;

	if (to && !to_core && strcmp(to, "minidump") != 0)
		return cw_complain("--to takes minidump or core, not '%s'", to);
	if (cw_output_is_input(input, output) ||
	    !cw_open_dump_output(&file, output, to_core ? CW_FILE_ELF : CW_FILE_MINIDUMP))
		return CW_EXIT_ERROR;

	bool done = shrink(invocation, to_core ? CW_DUMP_CORE : CW_DUMP_MINIDUMP, &file, &error);
	cw_discard_dump_output(&file);
	if (!done)
		return cw_complain("%s: %s", input, error.message);
	if (output && file.stream != stdout && stat(output, &written) == 0)
		cw_complain("wrote %s, %jd bytes, and checked that its traces are the same", output,
			    (intmax_t)written.st_size);
	return CW_EXIT_OK;
}

const struct cw_command cw_command_shrink = {
	.name = "shrink",
	.summary = "Write a small dump with the same traces",
	.usage = "[FLAGS] DUMP -o FILE",
	.description =
		"Keeps the stacks and whatever else the traces and the cause rest on, and drops "
		"the\n"
		"heap and the environment. The result is written only once it has been checked to\n"
		"give the same traces. lldb opens the minidump, and gdb the core.",
	.examples = "corewalk shrink core.zst -o crash.dmp\n"
		    "corewalk shrink core --to core -o small.core",
	.shared_flags = CW_FLAGS_SEARCH,
	.flags = flags,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
