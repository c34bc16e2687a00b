#include "analysis/live_tasks.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "tasks/report_input.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
	PID
};

static const struct cw_flag flags[] = {
	[PID] = { "pid", 'p', "PID", "Trace this live process, which then goes on" },
	{ 0 },
};

static int trace_file(const struct cw_invocation *invocation, const char *path)
{
	struct cw_report *report;
	struct cw_error error;

	if (!cw_report_on_path(path, CW_SAVED_ANY, &invocation->load, &invocation->trace, &report,
			       &error))
		return cw_complain("%s: %s", path, error.message);

	int status = cw_print_report(invocation, report);
	cw_report_destroy(report);
	return status;
}

static int trace_process(const struct cw_invocation *invocation, const char *pid_text)
{
	struct cw_trace_options options = invocation->trace;
	struct cw_dump *dump = NULL;
	struct cw_report *report = NULL;
	struct cw_error error;
	uint64_t pid;
	int status;

	if (!cw_parse_number("--pid", pid_text, 1, INT32_MAX, &pid))
		return CW_EXIT_ERROR;
	if (cw_load_process_with_tasks((pid_t)pid, &options.search, &dump, &error) &&
	    cw_trace(dump, &options, &report, &error))
		status = cw_print_report(invocation, report);
	else
		status = cw_complain("process %" PRIu64 ": %s", pid, error.message);
	cw_report_destroy(report);
	cw_dump_destroy(dump);
	return status;
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

/* Debuggers take the program and then the core. */
static int refuse_operands(char *const *operands)
{
	bool program_is_first = is_program(operands[0]);

	if (!operands[2] && program_is_first != is_program(operands[1]))
		return cw_complain(
			"a dump names its program; to use another file: corewalk --exe %s %s",
			operands[!program_is_first], operands[program_is_first]);
	return cw_complain(
		"unexpected argument %s; for several dumps, see 'corewalk triage --help'",
		operands[1]);
}

static int run(const struct cw_invocation *invocation)
{
	const char *pid = cw_own_flag(invocation, PID), *path = invocation->operands[0];

	if (invocation->operand_count > 1)
		return refuse_operands(invocation->operands);
	if (!pid == !path)
		return cw_complain("give either a dump or --pid; see 'corewalk trace --help'");
	return pid ? trace_process(invocation, pid) : trace_file(invocation, path);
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
	.flags = flags,
	.max_operands = SIZE_MAX,
	.run = run,
};
