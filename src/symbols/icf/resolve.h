/* Chooses among folded functions by what DWARF says of the call that made a frame. */
#pragma once

#include "symbols/symbols.h"

/* How a frame was entered. */
struct cw_arrival {
	uint64_t address; /* after the call or the jump; 0 if that is not known */
	bool is_tail_call;
};

/*
 * Of functions that were folded into one, a lookup gives one and marks it as ambiguous. If the call
 * site tells which was called, this gives the frames for that one; else none, and it warns.
 */
struct cw_source_frames cw_symbols_resolve_twins(struct cw_symbols *symbols, uint64_t address,
						 struct cw_arrival arrival);
