#pragma once

#include "analysis/backtrace.h"

/*
 * Given the verdict on the dump's first thread: the index of the thread whose crash that one's
 * signal only followed from; 0 if there is none.
 */
size_t cw_choose_thread_to_blame(struct cw_lister *lister);
