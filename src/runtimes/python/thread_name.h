/* The name that the `threading` module gave a thread. Before 3.14 the kernel is not told of it. */
#pragma once

#include "runtimes/python/chain.h"

/* NULL if the module did not start the thread that has this chain, or the name cannot be read. */
const char *cw_python_thread_name(struct cw_python *python, const struct cw_python_chain *chain,
				  struct cw_arena *arena);
