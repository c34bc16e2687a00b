/* 64-bit PowerPC, ELFv1 and ELFv2. Signal handlers return through the vDSO. */
#if _CALL_ELF == 2
#define BEGIN_FUNCTION BEGIN
#define END_FUNCTION END
#define SET_TOC "addis 2, 12, .TOC. - _start@ha\naddi 2, 2, .TOC. - _start@l\n"
#else
#define BEGIN_FUNCTION(name)                                                                     \
	".section .opd, \"aw\"\n.balign 8\n.globl " #name "\n.type " #name ", @function\n" #name \
	": .quad .L." #name ", .TOC.@tocbase, 0\n.text\n.L." #name ":\n"
#define END_FUNCTION(name) ".size " #name ", . - .L." #name "\n"
#define SET_TOC ""
#endif

#include "ppc_system_call.h"

// clang-format off
__asm__(BEGIN_FUNCTION(_start)
	".cfi_startproc\n"
	".cfi_undefined lr\n"
	SET_TOC
	"clrrdi 1, 1, 4\n"
	"li 0, 0\n"
	"mtlr 0\n"
	"stdu 0, -128(1)\n"
	"bl start_main\n"
	"nop\n"
	"trap\n"
	".cfi_endproc\n"
	END_FUNCTION(_start));

__asm__(BEGIN_FUNCTION(new_thread)
	".cfi_startproc\n"
	"li 0, " NUMBER(__NR_clone) "\n"
	"sc\n"
	"cmpdi 3, 0\n"
	"bnelr\n"
	".cfi_undefined lr\n"
	"stdu 3, -128(1)\n"
	"bl thread_main\n"
	"nop\n"
	"trap\n"
	".cfi_endproc\n"
	END_FUNCTION(new_thread));
// clang-format on
