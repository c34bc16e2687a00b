/* --help, from the commands' own tables. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

/* `commands` ends with NULL. */
void cw_print_overview(FILE *out, const struct cw_command *const *commands);
void cw_print_help(FILE *out, const struct cw_command *command);
