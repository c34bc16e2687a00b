#include "runtimes/runtime.h"
#include "runtimes/sanitizers/report.h"

/* Little but a sanitizer's runtime gives a program the section; it survives stripping. */
#define LEAK_CHECKERS                                                                 \
	".preinit_array", "libasan.so", "libhwasan.so", "liblsan.so", "libclang_rt.", \
		"__asan_init", "__lsan_"

const struct cw_runtime cw_sanitizers_runtime = {
	.name = "sanitizers",
	.read_details = cw_sanitizer_details,
	.explain = cw_explain_sanitizer,
	.is_fatal_exit = cw_is_sanitizers_exit,
	.fatal_exit_marks = (const char *const[]){ LEAK_CHECKERS, "libtsan.so", "__tsan_init",
						   "__msan_init", "__ubsan_handle_", NULL },
	.ptrace_marks = (const char *const[]){ LEAK_CHECKERS, NULL },
};
