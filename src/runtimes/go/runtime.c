#include "runtimes/runtime.h"

const struct cw_runtime cw_go_runtime = {
	.name = "Go",
};
