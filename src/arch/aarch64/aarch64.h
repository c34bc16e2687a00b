/* What the AArch64 table and its decoder share. */
#pragma once

#include "arch/arch.h"

/* x0 to x30 have their own numbers. */
enum {
	CW_AARCH64_FP = 29,
	CW_AARCH64_LR,
	CW_AARCH64_SP,
	CW_AARCH64_PC,
	CW_AARCH64_PSTATE,
	CW_AARCH64_TPIDR,
};

cw_decode_fn cw_aarch64_decode;
