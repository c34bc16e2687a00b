/* The -o flag of the commands that write a dump. */
#pragma once

#include "base/file.h"
#include "cli/command.h"
#include "loaders/file_kind.h"

/* If so, it complains. `output` may be NULL. */
bool cw_output_is_input(const char *input, const char *output);
/*
 * Opens `path` as a new file of that kind, or "-" as standard output. If it cannot, or if that
 * would replace any dump but one of that kind that corewalk wrote, it complains.
 */
bool cw_open_dump_output(struct cw_new_file *file, const char *path, enum cw_file_kind kind);
/* Puts the file in place and tells the user of the dump's warnings. */
bool cw_commit_dump_output(struct cw_new_file *file, const struct cw_dump *dump,
			   struct cw_error *error);
void cw_discard_dump_output(struct cw_new_file *file);
