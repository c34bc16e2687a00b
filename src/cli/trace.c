#include "cli/terminal.h"

static int run(const struct cw_invocation *invocation)
{
	const char *path = invocation->operands[0];
	struct cw_dump *dump = NULL;
	struct cw_report *report = NULL;
	struct cw_error error;
	int status;

	if (cw_load_dump(path, &invocation->load, &dump, &error) &&
	    cw_trace(dump, &invocation->trace, &report, &error))
		status = cw_print_report(invocation, report);
	else
		status = cw_complain("%s: %s", path, error.message);
	cw_report_destroy(report);
	cw_dump_destroy(dump);
	return status;
}

const struct cw_command cw_command_trace = {
	.name = "trace",
	.summary = "Report on a core, a minidump, a bundle or a live process",
	.usage = "[FLAGS] DUMP\n[FLAGS] --pid PID",
	.description =
		"Prints why the process died, and every thread's trace. DUMP may be compressed;\n"
		"'-' reads standard input. The word 'trace' may be left out.",
	.examples = "corewalk core\n"
		    "corewalk trace --json core.zst\n"
		    "corewalk trace --sysroot rootfs --crashed --locals core\n"
		    "corewalk trace --pid 1234",
	.shared_flags = CW_FLAGS_FORMAT | CW_FLAGS_SEARCH | CW_FLAGS_WALK | CW_FLAGS_DETAIL |
			CW_FLAGS_SIGNATURE,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
