/* Lists a Python frame's arguments and local variables. */
#pragma once

#include "report/frame.h"
#include "runtimes/python/image.h"

/* Those that are unbound are left out. The arena gets all that `details` points to. */
void cw_python_read_variables(struct cw_python *python, uint64_t frame, struct cw_arena *arena,
			      struct cw_frame_details *details);
