#include "runtimes/runtime.h"

#include "runtimes/linux/cause.h"
#include "runtimes/linux/symbols.h"
#include "runtimes/linux/tasks.h"
#include "runtimes/linux/unwind.h"

const struct cw_runtime cw_linux_runtime = {
	.name = "Linux",
	.symbols = &cw_linux_symbols,
	.unwind = &cw_linux_unwind_method,
	.explain = cw_explain_linux,
	.tasks = cw_list_linux_tasks,
	.read_details = cw_read_linux_details,
};
