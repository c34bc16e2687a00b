/* What the SPARC table and its decoder share. */
#pragma once

#include "arch/arch.h"

/* The globals, outs, locals and ins, then the special registers. */
enum {
	CW_SPARC_O0 = 8,
	CW_SPARC_SP = 14,
	CW_SPARC_O7,
	CW_SPARC_L0,
	CW_SPARC_I0 = 24,
	CW_SPARC_FP = 30,
	CW_SPARC_I7,
	CW_SPARC_STATE,
	CW_SPARC_PC,
	CW_SPARC_NEXT_PC,
};

enum {
	CW_SPARC_STACK_BIAS = 2047,
	CW_SPARC_WINDOW_SIZE = 16,
};

cw_decode_fn cw_sparc64_decode;
