#include "service/forget.h"
#include "cli/terminal.h"
#include "service/store/store.h"

#include <unistd.h>

enum {
	STORE,
	SERVE,
};

static const struct cw_flag flags[] = {
	[STORE] = CW_STORE_FLAG,
	[SERVE] = { "serve", 0, NULL, "Answer a user's request on standard input, a socket" },
	{ NULL },
};

static int run(const struct cw_invocation *invocation)
{
	const char *store = cw_own_flag(invocation, STORE);
	struct cw_error error;
	int status = CW_EXIT_OK;

	if (cw_own_flag(invocation, SERVE))
		return cw_serve_forget(store, STDIN_FILENO, &error)
			       ? CW_EXIT_OK
			       : cw_complain("%s", error.message);
	if (!invocation->operand_count)
		return cw_complain("an id is missing; see 'corewalk forget --help'");
	for (char **id = invocation->operands; *id; id++)
		if (!cw_forget(store, *id, &error))
			status = cw_complain("%s", error.message);
	return status;
}

const struct cw_command cw_command_forget = {
	.name = "forget",
	.summary = "Delete stored crashes or buckets",
	.usage = "[FLAGS] ID...",
	.description =
		"Deletes each crash or bucket with its reports, dumps and count. Users can delete\n"
		"their own, and root any. systemd-coredump's cores and entries stay.",
	.examples = "corewalk forget 5f1c09aa",
	.reads_settings = true,
	.flags = flags,
	.max_operands = SIZE_MAX,
	.run = run,
};
