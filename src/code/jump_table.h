/* Reads the table behind a switch or a computed goto. */
#pragma once

#include "code/paths.h"

/* Branches to each entry that `target` may stand for. False if the table cannot be read. */
bool cw_branch_to_table(struct cw_explorer *explorer, const struct cw_path *path,
			struct cw_value target);
