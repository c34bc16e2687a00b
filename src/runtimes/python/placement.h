/* Finds the native frame that runs each Python frame. */
#pragma once

#include "runtimes/python/chain.h"

/* Sets each call's `physical`. False if the chain and the stack do not fit together. */
bool cw_python_place_chain(struct cw_python *python, const struct cw_stack *stack,
			   struct cw_python_chain *chain);
