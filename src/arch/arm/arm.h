/* What the ARM table, its decoders and its unwind tables share. */
#pragma once

#include "arch/arch.h"

/* r0 to r15 have their own numbers. */
enum {
	CW_ARM_THUMB_FP = 7,
	CW_ARM_FP = 11,
	CW_ARM_SP = 13,
	CW_ARM_LR,
	CW_ARM_PC,
	CW_ARM_CPSR,
};

extern const struct cw_arch cw_arch_arm;

/* Decodes ARM or Thumb, as bit 0 of the address says. */
cw_decode_fn cw_arm_decode;
