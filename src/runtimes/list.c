#include "runtimes/runtime.h"

#include "symbols/symbols.h"

#include <stddef.h>

extern const struct cw_runtime cw_linux_runtime, cw_go_runtime, cw_sanitizers_runtime,
	cw_rust_runtime, cw_cxx_runtime, cw_clang_runtime, cw_glog_runtime, cw_abseil_runtime,
	cw_glib_runtime, cw_qt_runtime, cw_v8_runtime, cw_jvm_runtime, cw_python_runtime,
	cw_libc_runtime, cw_jit_runtime;

const struct cw_runtime *const cw_runtimes[] = {
	&cw_linux_runtime, &cw_go_runtime,     &cw_sanitizers_runtime, &cw_rust_runtime,
	&cw_cxx_runtime,   &cw_python_runtime, &cw_libc_runtime,       &cw_clang_runtime,
	&cw_glog_runtime,  &cw_abseil_runtime, &cw_glib_runtime,       &cw_qt_runtime,
	&cw_v8_runtime,    &cw_jvm_runtime,    &cw_jit_runtime,        NULL,
};
_Static_assert(CW_COUNT(cw_runtimes) - 1 <= CW_MAX_RUNTIMES, "raise CW_MAX_RUNTIMES");
