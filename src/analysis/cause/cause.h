/*
 * Why the process died. To add a kind of crash, name it in report/crash_kind.h and conclude it in
 * faults/, in sent_signal.c, or in the folder of the runtime that reports it.
 */
#pragma once

#include "analysis/trace.h"
#include "runtimes/evidence.h"

/* The thread as the dump's own signal found it. */
struct cw_evidence cw_evidence_of(struct cw_analysis *analysis,
				  const struct cw_traced_thread *thread, struct cw_arena *scratch);

/* The crash's kind, summary, message, address, instruction and origin. `crashed` is its thread. */
void cw_find_cause(struct cw_analysis *analysis, const struct cw_traced_thread *crashed);
