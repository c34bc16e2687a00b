#include "runtimes/runtime.h"
#include "runtimes/sanitizers/report.h"

const struct cw_runtime cw_sanitizers_runtime = {
	.name = "sanitizers",
	.read_details = cw_sanitizer_details,
	.explain = cw_explain_sanitizer,
};
