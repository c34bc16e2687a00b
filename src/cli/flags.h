/* Reading a command line. */
#pragma once

#include "cli/command.h"

enum cw_parse_result {
	CW_PARSED,
	CW_PARSE_WANTS_HELP,
	CW_PARSE_FAILED, /* and it has complained */
};

/* `argv[0]` is skipped. The invocation's lists live in `arena`. */
enum cw_parse_result cw_parse_arguments(const struct cw_command *command, int argc, char **argv,
					struct cw_arena *arena, struct cw_invocation *invocation);

/* The command's flags, its own first and then the shared ones; NULL past the last. */
const struct cw_flag *cw_command_flag(const struct cw_command *command, size_t index);
const char *const *cw_command_formats(const struct cw_command *command);

/* A decimal number within bounds; otherwise it complains, naming the flag. */
bool cw_parse_number(const char *what, const char *text, uint64_t min, uint64_t max, uint64_t *ret);
/* The same for one of the command's own flags; `*value` stays if the flag was not given. */
bool cw_own_number(const struct cw_invocation *invocation, size_t flag, uint64_t min, uint64_t max,
		   uint64_t *value);
