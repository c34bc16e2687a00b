#include "cli/flags.h"
#include "cli/help.h"
#include "cli/shrunk_files.h"
#include "cli/terminal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// clang-format off
#define COMMANDS(X) \
	X(trace) X(symbolize) X(index) X(capture) X(shrink) X(bundle) X(triage) X(run) X(hook) \
	X(list) X(show)
// clang-format on
#define DECLARE(name) extern const struct cw_command cw_command_##name __attribute__((weak));
#define ENTRY(name) &cw_command_##name,

COMMANDS(DECLARE)
static const struct cw_command *const commands[] = { COMMANDS(ENTRY) NULL };

static int run_command(const struct cw_command *command, int argc, char **argv)
{
	CW_SCOPED_ARENA(arena);
	struct cw_invocation invocation;

	switch (cw_parse_arguments(command, argc, argv, &arena, &invocation)) {
	case CW_PARSED:
		return command->run(&invocation);
	case CW_PARSE_WANTS_HELP:
		cw_print_help(stdout, command);
		return CW_EXIT_OK;
	default:
		return CW_EXIT_ERROR;
	}
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		cw_print_overview(stderr, commands);
		return CW_EXIT_ERROR;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		cw_print_overview(stdout, commands);
		return CW_EXIT_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("corewalk " CW_VERSION);
		return CW_EXIT_OK;
	}
	for (size_t i = 0; i < CW_COUNT(commands); i++)
		if (commands[i] && strcmp(argv[1], commands[i]->name) == 0)
			return run_command(commands[i], argc - 1, argv + 1);
	if (!commands[0])
		return CW_EXIT_ERROR;
	return run_command(commands[0], argc, argv);
}

int main(int argc, char **argv)
{
	cw_guard_against_shrunk_files();

	static char buffer[64 << 10];
	if (!isatty(STDOUT_FILENO))
		setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));

	int status = dispatch(argc, argv);

	cw_end_progress();
	if (fflush(stdout) != 0 || ferror(stdout))
		return cw_complain("cannot write the output: %s", strerror(errno));
	return status;
}
