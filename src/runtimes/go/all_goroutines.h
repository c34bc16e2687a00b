/* Finds runtime.allgs, the slice of all goroutines, by its shape: a stripped program has no name
 * for it. */
#pragma once

#include "modules/space.h"

struct cw_go_list {
	uint64_t items, count;
};

/* False if the module's variables hold no such slice, or it was not dumped. */
bool cw_go_find_all_goroutines(struct cw_space *space, struct cw_module *module,
			       struct cw_go_list *ret);
