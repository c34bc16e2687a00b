/* The modules of a saved report, with whatever files are at hand for them now. */
#pragma once

#include "analysis/trace.h"

struct cw_saved_space {
	struct cw_report *report;
	const struct cw_trace_options *options;
	struct cw_dump *dump; /* it only lists the modules */
	struct cw_space *space;
	struct cw_symbols *symbols;
	struct cw_code_context *code;
	struct cw_unwinder *unwinder;
	bool *refused; /* by module: it has no build id, and the frames contradict its file */
};

/* Gives a range to each module that has none, where its file tells. Deinit whatever the outcome. */
bool cw_saved_space_init(struct cw_saved_space *saved, struct cw_report *report,
			 const struct cw_trace_options *options, struct cw_error *error);
void cw_saved_space_deinit(struct cw_saved_space *saved);

/* NULL if the site is in no module, or in a refused one. */
struct cw_module *cw_saved_module_of(const struct cw_saved_space *saved,
				     const struct cw_site *site);

/* As cw_lookup_address. */
static inline uint64_t cw_listed_address(const struct cw_frame *frame)
{
	return frame->site->pc - !(frame->interrupted || frame->site->is_signal_trampoline);
}
