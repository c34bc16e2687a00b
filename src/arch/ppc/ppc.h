/* What the PowerPC tables and their decoder share. */
#pragma once

#include "arch/arch.h"

/* r0 to r31, then the special registers. */
enum {
	CW_PPC_SP = 1,
	CW_PPC_PC = 32,
	CW_PPC_MSR,
	CW_PPC_CTR,
	CW_PPC_LR,
	CW_PPC_XER,
	CW_PPC_CR,
};

cw_decode_fn cw_ppc_decode;
