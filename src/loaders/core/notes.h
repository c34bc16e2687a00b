/* An ELF core's notes: threads, signal, process, auxiliary vector and file names. */
#pragma once

#include "loaders/core/core.h"

bool cw_core_read_notes(struct cw_core *core, struct cw_error *error);
