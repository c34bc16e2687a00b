/* HotSpot, the Java virtual machine. */
#include "runtimes/evidence.h"

static bool explain(struct cw_evidence *evidence)
{
	if (evidence->signal.signal != CW_SIGABRT)
		return false;
	if (cw_evidence_find(evidence, "report_java_out_of_memory", NULL))
		return cw_conclude(evidence, CW_CRASH_OUT_OF_MEMORY,
				   "the Java program ran out of memory");
	return cw_evidence_find(evidence, "report_vm_out_of_memory", NULL) &&
	       cw_conclude(evidence, CW_CRASH_OUT_OF_MEMORY,
			   "the JVM could not allocate native memory");
}

const struct cw_runtime cw_jvm_runtime = {
	.name = "the JVM",
	.explain = explain,
};
