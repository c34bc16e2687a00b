/* makedumpfile's form for pipes: a list of writes, which would make the real file. */
#pragma once

#include "loaders/io/source.h"

/* If `*source` is flattened, replaces it with the file that it describes, which then owns it. */
bool cw_unflatten(struct cw_source **source, struct cw_error *error);
