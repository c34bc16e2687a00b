/* Go's own calling conventions, which are not the system's. */
#pragma once

#include "base/util.h"

/* Where a function with a frame keeps its caller's frame pointer. */
enum cw_go_saved_fp {
	CW_GO_NO_FP,
	CW_GO_FP_AT_TOP,   /* the frame's highest word */
	CW_GO_FP_BELOW_SP, /* the word below the frame */
};

struct cw_go_abi {
	int16_t g_dwarf; /* the register with the running goroutine; -1 if there is none */
	bool g_needs_register_abi;
	/* What a signal handler pushes, with the link register, to fake a call; 0: one word. */
	uint8_t injected_size;
	enum cw_go_saved_fp saved_fp;
};
