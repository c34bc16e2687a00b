#pragma once

#include "dump/dump.h"

#include <stdio.h>

/* Writes all the memory that the dump holds, front to back: any stream will do. */
bool cw_write_minidump(FILE *out, struct cw_dump *dump, struct cw_error *error);
