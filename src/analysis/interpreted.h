/* Asks a runtime's interpreter which calls a thread's native frames are running. */
#pragma once

#include "analysis/trace.h"
#include "runtimes/interpreter.h"

/* A zeroed one is ready: it looks for an interpreter when it is first used. */
struct cw_expansion {
	bool has_looked;
	const struct cw_interpreter *interpreter; /* NULL if the process holds none */
	void *state;
	cw_interpreted_calls calls; /* of the latest thread */
};

struct cw_call_run {
	const struct cw_interpreted_call *items; /* innermost first */
	size_t count;
};

void cw_expand(struct cw_expansion *expansion, struct cw_analysis *analysis,
	       const struct cw_traced_thread *thread);
struct cw_call_run cw_calls_run_by(const struct cw_expansion *expansion, size_t physical);
/* `host` is a site of the native frame that runs the call. */
struct cw_site cw_interpreted_site(const struct cw_expansion *expansion,
				   const struct cw_interpreted_call *call,
				   const struct cw_site *host, struct cw_arena *arena);
/* Marks the listed frames for which the interpreted ones stand. */
void cw_mark_plumbing(const struct cw_expansion *expansion, const struct cw_space *space,
		      struct cw_frame *frames, size_t count);
void cw_expansion_deinit(struct cw_expansion *expansion);

/* These two need no dump, so they serve a saved report too. */
bool cw_is_inlined_scope(const struct cw_site *site);
bool cw_is_interpreters_module(const struct cw_report_module *module);

/* Whether an interpreter generated the frame's code, only to pass a call on. */
static inline bool cw_is_trampoline(const struct cw_frame *frame)
{
	return frame->is_plumbing && !frame->site->module;
}
