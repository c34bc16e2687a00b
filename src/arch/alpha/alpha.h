/* What the Alpha table and its decoder share. */
#pragma once

#include "arch/arch.h"

/* $0 to $30. The pc takes the place of $31, which is always zero. */
enum {
	CW_ALPHA_FP = 15,
	CW_ALPHA_T9 = 23,
	CW_ALPHA_RA = 26,
	CW_ALPHA_PV,
	CW_ALPHA_AT,
	CW_ALPHA_GP,
	CW_ALPHA_SP,
	CW_ALPHA_PC,
	CW_ALPHA_UNIQUE,
};

cw_decode_fn cw_alpha_decode;
