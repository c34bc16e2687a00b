#include "service/hook/forbidden_call.h"

#include "base/library.h"

#include <inttypes.h>
#include <seccomp.h>

#define FUNCTIONS(X) X(seccomp_syscall_resolve_num_arch)

struct seccomp_api {
	FUNCTIONS(CW_LIBRARY_POINTER)
};

void cw_name_forbidden_call(struct cw_report *report, const struct cw_dump *dump)
{
	static const char *const names[] = { FUNCTIONS(CW_LIBRARY_NAME) NULL };
	const struct cw_siginfo *signal = &dump->signal;
	struct seccomp_api api;

	/* libseccomp gives negative numbers a meaning of its own. */
	if (report->crash.kind != CW_CRASH_BAD_SYSTEM_CALL || !signal->system_call_abi ||
	    signal->system_call < 0 || !cw_library_load("libseccomp.so.2", names, &api, NULL))
		return;

	char *name =
		api.seccomp_syscall_resolve_num_arch(signal->system_call_abi, signal->system_call);
	if (name)
		report->crash.summary = cw_arena_printf(&report->arena,
							"system call %s (%" PRId32
							") was forbidden by a seccomp filter",
							name, signal->system_call);
	free(name);
}
