/* V8, the JavaScript engine of node and Chromium. */
#include "runtimes/evidence.h"

static bool explain(struct cw_evidence *evidence)
{
	enum cw_signal signal = evidence->signal.signal;

	return (signal == CW_SIGABRT || signal == CW_SIGTRAP || signal == CW_SIGILL) &&
	       cw_evidence_find(
		       evidence,
		       "v8::internal::V8::FatalProcessOutOfMemory v8::Utils::ReportOOMFailure",
		       NULL) &&
	       cw_conclude(evidence, CW_CRASH_OUT_OF_MEMORY,
			   "the JavaScript engine ran out of memory");
}

const struct cw_runtime cw_v8_runtime = {
	.name = "V8",
	.explain = explain,
};
