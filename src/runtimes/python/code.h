/* From a frame's code object and instruction to its function, file and line. */
#pragma once

#include "runtimes/interpreter.h"
#include "runtimes/python/image.h"

/* The address of the frame's code object. */
uint64_t cw_python_code_of(struct cw_python *python, uint64_t frame);
/* NULL on failure, and for a frame that is still being set up, which a traceback leaves out. */
const struct cw_interpreted_place *cw_python_place_of(struct cw_python *python, uint64_t frame);
