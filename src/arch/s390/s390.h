/* What the s390 tables and their decoder share. */
#pragma once

#include "arch/arch.h"

/* r0 to r15, the PSW, then f0 to f15. */
enum {
	CW_S390_LINK = 14,
	CW_S390_SP,
	CW_S390_PSW_MASK,
	CW_S390_PC,
	CW_S390_F0,
};

cw_decode_fn cw_s390_decode;
