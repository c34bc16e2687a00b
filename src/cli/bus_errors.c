#include "cli/bus_errors.h"

#include "base/file_view.h"
#include "cli/command.h"

#include <signal.h>
#include <unistd.h>

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	static const char message[] =
		"corewalk: a program, library or debug file shrank or became unreadable while it "
		"was being read: try again\n";

	(void)context;
	if (info->si_code != BUS_ADRERR) {
		raise(number);
		return;
	}
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(CW_EXIT_ERROR);
}

void cw_catch_bus_errors(void)
{
	struct sigaction action = { .sa_sigaction = on_bus_error,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND };

	if (sigaction(SIGBUS, &action, NULL) == 0)
		cw_file_views_allow_mapping();
}
