/* Walks and lists the stacks that runtimes schedule themselves. */
#pragma once

#include "analysis/backtrace.h"

/* Fills the report's tasks. Call it once the threads are walked and the cause is known. */
void cw_list_tasks(struct cw_lister *lister, struct cw_listing_style style);
