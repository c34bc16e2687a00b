#include "runtimes/runtime.h"

const struct cw_runtime cw_sanitizers_runtime = {
	.name = "sanitizers",
};
