#include "runtimes/runtime.h"

const struct cw_runtime cw_libc_runtime = {
	.name = "the C library",
};
