/* What the MIPS tables and their decoder share. */
#pragma once

#include "arch/arch.h"

/* $0 to $31, then the special registers. */
enum {
	CW_MIPS_T9 = 25,
	CW_MIPS_GP = 28,
	CW_MIPS_SP,
	CW_MIPS_FP,
	CW_MIPS_RA,
	CW_MIPS_LO,
	CW_MIPS_HI,
	CW_MIPS_PC,
};

cw_decode_fn cw_mips_decode;
