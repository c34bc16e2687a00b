/* The condition codes that ARM, Thumb and AArch64 have in common. */
#pragma once

#include "arch/instruction.h"

enum {
	CW_ARM_ALWAYS = 14
};

static inline enum cw_condition cw_arm_condition(unsigned code)
{
	switch (code) {
	case 0:
		return CW_IF_EQUAL;
	case 1:
		return CW_IF_NOT_EQUAL;
	case 2:
		return CW_IF_ABOVE_OR_EQUAL;
	case 3:
		return CW_IF_BELOW;
	case 8:
		return CW_IF_ABOVE;
	case 9:
		return CW_IF_BELOW_OR_EQUAL;
	default:
		return code >= CW_ARM_ALWAYS ? CW_ALWAYS : CW_IF_OTHER;
	}
}
