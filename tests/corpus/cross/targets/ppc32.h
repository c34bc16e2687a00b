/* 32-bit PowerPC. Signal handlers return through the vDSO. */

#include "ppc_system_call.h"

// clang-format off
__asm__(BEGIN(_start)
	".cfi_startproc\n"
	".cfi_undefined lr\n"
	"clrrwi 1, 1, 4\n"
	"li 0, 0\n"
	"mtlr 0\n"
	"stwu 0, -16(1)\n"
	"bl start_main\n"
	"trap\n"
	".cfi_endproc\n"
	END(_start));

__asm__(BEGIN(new_thread)
	".cfi_startproc\n"
	"li 0, " NUMBER(__NR_clone) "\n"
	"sc\n"
	"cmpwi 3, 0\n"
	"bnelr\n"
	".cfi_undefined lr\n"
	"stwu 3, -16(1)\n"
	"bl thread_main\n"
	"trap\n"
	".cfi_endproc\n"
	END(new_thread));
// clang-format on
