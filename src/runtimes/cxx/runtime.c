#include "runtimes/runtime.h"

const struct cw_runtime cw_cxx_runtime = {
	.name = "C++",
};
