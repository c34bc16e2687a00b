#include "runtimes/runtime.h"
#include "runtimes/rust/panic.h"

const struct cw_runtime cw_rust_runtime = {
	.name = "Rust",
	.explain = cw_explain_rust,
};
