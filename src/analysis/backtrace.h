/* Turns a stack into the frames of a report: names, inlined calls, tail calls and folding. */
#pragma once

#include "analysis/trace.h"
#include "base/map.h"

struct cw_listing_style {
	size_t max_frames; /* 0: no limit */
	bool unfolded, registers;
};

enum {
	CW_RETURN_ADDRESSES,
	CW_EXACT_PCS,
	CW_TAIL_CALL_PCS,
	CW_PC_KINDS
};

/* Remembers what each pc stands for. Zero it, then set `analysis`. */
struct cw_lister {
	struct cw_analysis *analysis;
	struct cw_map sites[CW_PC_KINDS];
	struct cw_map routes;
	CW_VECTOR(struct cw_frame) frames;
};

/* Fills the thread's listed frames anew. Running out of memory shows in the report's arena. */
void cw_list_frames(struct cw_lister *lister, struct cw_traced_thread *thread,
		    struct cw_listing_style style);
struct cw_register_list cw_list_registers(struct cw_analysis *analysis, const struct cw_regs *regs);
void cw_lister_deinit(struct cw_lister *lister);
