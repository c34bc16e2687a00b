/* Makes up for what other writers of minidumps leave out or get wrong. */
#pragma once

#include "loaders/minidump/minidump.h"

/* For a dump that corewalk did not write, once its streams are read and its memory is sealed. */
void cw_repair_minidump(const struct cw_minidump *minidump);
