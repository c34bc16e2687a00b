/* What the RISC-V table and its decoder share. */
#pragma once

#include "arch/arch.h"

/* x1 to x31 have their own numbers. As in the kernel's structures, the pc takes zero's place. */
enum {
	CW_RISCV_PC,
	CW_RISCV_RA,
	CW_RISCV_SP,
	CW_RISCV_FP = 8,
	CW_RISCV_A0 = 10,
};

cw_decode_fn cw_riscv64_decode;
