/* Text files that the user names: rules, lists and saved reports. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* All of the file, which may be a pipe, less any byte-order mark. "-" is standard input. */
char *cw_read_text_file(const char *path, struct cw_arena *arena, struct cw_error *error);
