#include "runtimes/runtime.h"

#include <stddef.h>

extern const struct cw_runtime cw_go_runtime, cw_sanitizers_runtime, cw_rust_runtime,
	cw_cxx_runtime, cw_libc_runtime;

const struct cw_runtime *const cw_runtimes[] = {
	&cw_go_runtime,  &cw_sanitizers_runtime, &cw_rust_runtime,
	&cw_cxx_runtime, &cw_libc_runtime,       NULL,
};
