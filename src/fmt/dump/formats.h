/* Writes a dump, with all the memory that it holds: so, usually, an excerpt. */
#pragma once

#include "dump/dump.h"

#include <stdio.h>

/* Both write front to back, so any stream will do. */
bool cw_write_minidump(FILE *out, struct cw_dump *dump, struct cw_error *error);
bool cw_write_core(FILE *out, struct cw_dump *dump, struct cw_error *error);
