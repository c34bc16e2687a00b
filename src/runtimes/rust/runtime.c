#include "runtimes/runtime.h"
#include "runtimes/rust/locks.h"
#include "runtimes/rust/merging.h"
#include "runtimes/rust/panic.h"
#include "runtimes/rust/printers.h"

const struct cw_runtime cw_rust_runtime = {
	.name = "Rust",
	.symbols = &cw_rust_symbols,
	.read_details = cw_rust_panic_details,
	.explain = cw_explain_rust,
	.roles = { [CW_ROLE_NORETURN] = "core::panicking::* std::panicking::begin_panic" },
	.waits = cw_rust_waits,
	.printers = cw_rust_printers,
};
