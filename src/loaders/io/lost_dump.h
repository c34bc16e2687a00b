/* Tells what is left of a dump that was never written whole from the other files around it. */
#pragma once

#include "base/util.h"

/* For a file that is no dump by its `head`. `path` may be NULL. */
bool cw_should_be_dump(const char *path, struct cw_bytes head);
