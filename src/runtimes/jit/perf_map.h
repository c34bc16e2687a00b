/* The text in which a JIT compiler names its code for perf: START SIZE NAME on each line. */
#pragma once

#include "modules/space.h"
#include "runtimes/jit/functions.h"

/* Fills empty `functions`, which borrow from the text. Other lines are skipped. */
void cw_parse_perf_map(struct cw_bytes text, cw_jit_functions *functions);
/*
 * The same from the process's own /tmp/perf-PID.map, whose text goes into `arena`. A map that may
 * be another process's gives nothing but a warning.
 */
void cw_read_own_perf_map(struct cw_space *space, struct cw_arena *arena,
			  cw_jit_functions *functions);
