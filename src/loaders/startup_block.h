/*
 * What the kernel puts at the base of the main stack, read from there where a dump leaves it out.
 * From low addresses to high: argc, argv, envp, the auxiliary vector, 16 random bytes, the strings.
 * Running out of memory shows in the dump's arena.
 */
#pragma once

#include "dump/dump.h"

/* For a dump that has no auxiliary vector. It stays without one if the stack does not show it. */
void cw_read_auxv_from_stack(struct cw_dump *dump);
/* NULL unless the stack still shows all of it. */
const char *cw_cmdline_from_stack(struct cw_dump *dump);
/* As cw_environment_range, less any arguments like NAME=VALUE that the stack still shows. */
struct cw_range cw_initial_environment(struct cw_dump *dump);
