#include "runtimes/runtime.h"
#include "runtimes/cxx/printers.h"
#include "runtimes/cxx/terminate.h"

const struct cw_runtime cw_cxx_runtime = {
	.name = "C++",
	.read_details = cw_exception_details,
	.explain = cw_explain_cxx,
	.printers = cw_cxx_printers,
	.explain_null_call = cw_explain_empty_slot,
	.inline_namespaces = (const char *const[]){ "__cxx11::", "__1::", "__fs::", NULL },
};
