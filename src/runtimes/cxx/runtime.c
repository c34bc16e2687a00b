#include "runtimes/runtime.h"
#include "runtimes/cxx/printers.h"
#include "runtimes/cxx/terminate.h"

const struct cw_runtime cw_cxx_runtime = {
	.name = "C++",
	.explain = cw_explain_cxx,
	.printers = cw_cxx_printers,
};
