/* What the PA-RISC table and its decoder share. */
#pragma once

#include "arch/arch.h"

/* r1 to r31. The status word takes the place of r0, which is always zero. */
enum {
	CW_HPPA_PSW,
	CW_HPPA_R1,
	CW_HPPA_RP,
	CW_HPPA_FP,
	CW_HPPA_SP = 30,
	CW_HPPA_R31,
	CW_HPPA_PC,
	CW_HPPA_NEXT_PC,
};

cw_decode_fn cw_hppa_decode;
