#include "runtimes/runtime.h"

#include "runtimes/go/dialect.h"
#include "runtimes/go/environment.h"
#include "runtimes/go/names.h"
#include "runtimes/go/panic.h"
#include "runtimes/go/printers.h"
#include "runtimes/go/table.h"
#include "runtimes/go/tasks.h"
#include "runtimes/go/unwind.h"

const struct cw_runtime cw_go_runtime = {
	.name = "Go",
	.explain = cw_explain_go,
	.tasks = cw_go_tasks,
	.is_fatal_exit = cw_go_is_fatal_exit,
	.fatal_exit_marks = (const char *const[]){ ".go.buildinfo", ".gopclntab", NULL },
	.ptrace_marks = (const char *const[]){ "syscall.ptrace", "/unix.ptrace", NULL },
	.names_section = ".gopclntab",
	.environment = cw_go_environment,
	.relay_signal = CW_SIGQUIT,
	.roles = { [CW_ROLE_MAIN] = "main.main",
		   [CW_ROLE_NORETURN] = "runtime.gopanic",
		   [CW_ROLE_START_UP] = "runtime.main" },
	.unnumbered_length = cw_go_unnumbered_length,
	.symbols = &cw_go_symbols,
	.unwind = &cw_go_unwind_method,
	.printers = cw_go_printers,
	.dialect = &cw_go_dialect,
};
