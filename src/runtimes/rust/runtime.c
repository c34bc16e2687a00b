#include "runtimes/runtime.h"

const struct cw_runtime cw_rust_runtime = {
	.name = "Rust",
};
